#include "reading/analysis/waits/late_ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/units.h"
#include "reading/analysis/findings/places.h"
#include "reading/analysis/problems.h"

namespace strait::analysis::waits {
namespace {

// Where more ranks than this are late at one place, they share a finding.
constexpr size_t kMostNamedRanks = 3;

struct Words {
  const char* id;
  const char* advice;  // {0} is who is late
};

// By Wait::Kind.
// names: advice
constexpr std::array<Words, 3> kWords{{
    {"late_sender",
     "Give {0} less work before this send, or send earlier. If the receivers have other work, let them post "
     "MPI_Irecv, do that work, and wait afterwards."},
    {"collective_imbalance",
     "Move work that comes before this call from {0} to the others. If that cannot be done, use the "
     "nonblocking form, and work until the result is needed."},
    {"late_receiver",
     "Let {0} post this receive with MPI_Irecv before its work, or let the senders use MPI_Isend and wait "
     "later."},
}};

// A library of one-sided accesses has no nonblocking collectives.
constexpr const char* kPgasAdvice =
    "Move work that comes before this call from {0} to the others. If that cannot be done, let each rank "
    "wait only for those whose data it needs, on a flag that they set after their puts.";

// By label, since the compiler may have made several calls of one line.
using Where = std::tuple<Wait::Kind, trace::StringId, std::string>;

// One rank's lateness at one call, and at those that follow it closely.
struct Delay {
  Origin sum;
  std::map<Where, Origin> calls;

  [[nodiscard]] int64_t cost_ns() const { return sum.cost_ns(); }
};

void add(Origin& sum, const Origin& origin) {
  if (sum.rank < 0) {
    sum = origin;
    return;
  }
  sum.direct_ns += origin.direct_ns;
  sum.passed_ns += origin.passed_ns;
  sum.times_late += origin.times_late;
  sum.waited_in.add(origin.waited_in.value, origin.waited_in.lead);
  sum.passed_by.add(origin.passed_by.value, origin.passed_by.lead);
}

class Explainer {
 public:
  Explainer(const Evidence& evidence, const Blame& blame, int64_t total_ns)
      : evidence_(evidence), blame_(blame), total_ns_(total_ns) {}

  std::vector<Finding> explain() && {
    std::map<std::pair<int64_t, uint16_t>, std::map<Where, Origin>> stretches;
    for (const Origin& origin : blame_.origins) {
      if (origin.rank < 0 || origin.cost_ns() == 0) continue;
      const Where where{origin.kind, name_of(origin.call), evidence_.locations[origin.call.site].label};
      add(stretches[{origin.rank, origin.stretch}][where], origin);
    }
    std::map<Where, std::map<int64_t, Delay>> places;
    for (const auto& [key, calls] : stretches) {
      const auto costliest = std::max_element(calls.begin(), calls.end(), [](const auto& a, const auto& b) {
        return a.second.cost_ns() < b.second.cost_ns();
      });
      Delay& delay = places[costliest->first][key.first];
      for (const auto& [where, origin] : calls) {
        add(delay.calls[where], origin);
        add(delay.sum, origin);
      }
    }
    for (const auto& [where, by_rank] : places) explain_place(where, by_rank);
    return std::move(found_);
  }

 private:
  [[nodiscard]] trace::StringId name_of(CallSite at) const {
    return evidence_.recording.functions[at.function].name;
  }
  [[nodiscard]] std::string call(CallSite at) const {
    return call_at(evidence_, {.site = at.site, .function = name_of(at)});
  }

  void explain_place(const Where& where, const std::map<int64_t, Delay>& by_rank) {
    std::vector<const Delay*> delays;
    int64_t rest_ns = 0;
    for (const auto& [rank, delay] : by_rank) {
      delays.push_back(&delay);
      rest_ns += delay.cost_ns();
    }
    std::stable_sort(delays.begin(), delays.end(),
                     [](const Delay* a, const Delay* b) { return a->cost_ns() > b->cost_ns(); });
    const auto named = std::count_if(delays.begin(), delays.end(),
                                     [&](const Delay* d) { return is_notable(d->cost_ns(), total_ns_); });
    std::span rest(delays);
    for (; static_cast<size_t>(named) <= kMostNamedRanks && rest.size() + named > delays.size();
         rest = rest.subspan(1)) {
      explain_rank(where, *rest.front());
      rest_ns -= rest.front()->cost_ns();
    }
    // Somebody has to be last, so this takes more.
    if (is_notable(rest_ns / 2, total_ns_)) explain_ranks(where, rest, rest_ns);
  }

  Finding& start(const Origin& origin, int64_t rank, int64_t cost_ns, const std::string& who) {
    const Words& words = kWords.at(static_cast<size_t>(origin.kind));
    const bool is_pgas = evidence_.recording.functions[origin.call.function].is(format::Paradigm::kPgas);
    const char* advice = is_pgas ? kPgasAdvice : words.advice;
    const std::string& function = evidence_.recording.strings[name_of(origin.call)];
    return found_.emplace_back(Finding{.id = words.id,
                                       .rank = rank,
                                       .cost_ns = cost_ns,
                                       .function = function,
                                       .site = origin.call.site,
                                       .advice = fmt::format(fmt::runtime(advice), who)});
  }

  [[nodiscard]] uint64_t count_calls(int64_t rank, const Where& where) const {
    const auto profile = std::partition_point(evidence_.profile.ranks.begin(), evidence_.profile.ranks.end(),
                                              [&](const RankProfile& r) { return r.rank < rank; });
    uint64_t count = 0;
    for (const auto& [key, totals] : profile->sites) {
      if (key.first == std::get<1>(where) && evidence_.locations[key.second].label == std::get<2>(where)) {
        count += totals.count;
      }
    }
    return count;
  }

  void explain_rank(const Where& where, const Delay& delay) {
    const Origin& main = delay.calls.at(where);
    const Origin& sum = delay.sum;
    Finding& finding = start(main, main.rank, delay.cost_ns(), fmt::format("rank {}", main.rank));
    const uint64_t calls = count_calls(main.rank, where);
    const std::string how_often =
        calls > 1 ? fmt::format(" in {}% of {}", std::clamp<uint64_t>(100 * main.times_late / calls, 1, 100),
                                format_count(calls, "call"))
                  : "";
    finding.summary = fmt::format("Rank {} reaches {} late{}; the other ranks wait {} for it.", main.rank,
                                  call(main.call), how_often, format_duration(finding.cost_ns));
    if (sum.direct_ns != 0) {
      finding.evidence.push_back(fmt::format("They wait {} for rank {} itself, mostly in {}.",
                                             format_duration(sum.direct_ns), main.rank,
                                             call(sum.waited_in.value)));
    }
    if (sum.passed_ns > sum.direct_ns / 20) {
      finding.evidence.push_back(
          fmt::format("They wait {} more for ranks that only pass its delay on, such as rank {}.",
                      format_duration(sum.passed_ns), sum.passed_by.value));
    }
    for (const auto& [other, origin] : delay.calls) {
      if (other == where || origin.cost_ns() < finding.cost_ns / 10) continue;
      finding.evidence.push_back(fmt::format("{} of the cost is at {}, which the same work holds up.",
                                             format_duration(origin.cost_ns()), call(origin.call)));
    }
    if (const auto critical = blame_.critical_ns.find(main.rank); critical != blame_.critical_ns.end()) {
      finding.evidence.push_back(fmt::format("Rank {} holds {}% of the critical path.", main.rank,
                                             scaled(100, critical->second, blame_.critical_path.length_ns)));
    }
  }

  void explain_ranks(const Where& where, std::span<const Delay* const> delays, int64_t cost_ns) {
    constexpr size_t kMostListed = 16;
    std::set<int64_t> listed;
    int64_t listed_ns = 0;
    for (const Delay* delay : delays) {
      if (listed.size() == kMostListed || listed_ns >= cost_ns - cost_ns / 10) break;
      listed.insert(delay->sum.rank);
      listed_ns += delay->cost_ns();
    }
    const Origin& main = delays.front()->calls.at(where);
    Finding& finding = start(main, -1, cost_ns, "the late ranks");
    finding.summary =
        fmt::format("{} take turns to reach {} late; the others wait {} for them.",
                    format_count(delays.size(), "rank"), call(main.call), format_duration(cost_ns));
    finding.evidence = {
        fmt::format("{}% of this goes back to {}.", scaled(100, listed_ns, cost_ns), describe_ranks(listed)),
        fmt::format("The most, {}, goes back to rank {}.", format_duration(delays.front()->cost_ns()),
                    main.rank)};
    finding.advice +=
        " If it is another rank each time, bind the ranks to cores, and synchronise less often.";
  }

  const Evidence& evidence_;
  const Blame& blame_;
  int64_t total_ns_;
  std::vector<Finding> found_;
};

}  // namespace

std::vector<Finding> explain_waits(const Evidence& evidence, const Blame& blame, int64_t total_ns) {
  return Explainer(evidence, blame, total_ns).explain();
}

}  // namespace strait::analysis::waits
