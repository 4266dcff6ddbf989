#include "reading/analysis/waits/late_ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/analysis/causes/occasions.h"
#include "reading/analysis/causes/words.h"
#include "reading/analysis/findings/places.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/waits/delays.h"
#include "reading/trace/contexts.h"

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

constexpr const char* kStaggeredAdvice =
    "The other ranks have as much of this work, but at other times. Let all do it between the same two "
    "calls, or "
    "share it each time.";

int64_t excess_of(std::span<const Delay* const> delays) {
  int64_t excess_ns = 0;
  for (const Delay* delay : delays) {
    for (const causes::Claim& claim : delay->claims) excess_ns += claim.excess_ns;
  }
  return excess_ns;
}

class Explainer {
 public:
  Explainer(const Evidence& evidence, const Blame& blame, int64_t total_ns)
      : evidence_(evidence), blame_(blame), total_ns_(total_ns) {}

  std::vector<Finding> explain() && {
    const Delays delays = gather_delays(evidence_, blame_, total_ns_);
    for (const std::map<int64_t, Delay>& by_rank : delays.groups) explain_group(by_rank);
    return std::move(found_);
  }

 private:
  [[nodiscard]] trace::StringId name_of(CallSite at) const {
    return evidence_.recording.functions[at.function].name;
  }
  [[nodiscard]] std::string call(CallSite at) const {
    return call_at(evidence_, {.site = at.site, .function = name_of(at)});
  }

  void explain_group(const std::map<int64_t, Delay>& by_rank) {
    std::vector<const Delay*> delays;
    int64_t rest_ns = 0;
    for (const auto& [rank, delay] : by_rank) {
      if (delay.cost_ns() == 0) continue;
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
      explain_rank(*rest.front());
      rest_ns -= rest.front()->cost_ns();
    }
    // Somebody has to be last, so this takes more.
    if (is_notable(rest_ns / 2, total_ns_)) explain_ranks(rest, rest_ns);
  }

  // The user's wrapper says more than the library's name, unless the culprit itself makes the call.
  [[nodiscard]] std::string short_call(CallSite at, const causes::Culprit& culprit) const {
    const trace::Location& location = evidence_.locations[at.site];
    const std::vector<const trace::Frame*> context =
        context_of(evidence_.recording, evidence_.locations, at.site);
    const bool is_wrapper = culprit.source == causes::kSamples && context.size() > 1 &&
                            !location.function.empty() &&
                            location.frames.back().owner == trace::Owner::kUser &&
                            !culprit.suspect.callers.contains(location.function);
    return is_wrapper ? location.function : evidence_.recording.strings[name_of(at)];
  }

  // Says why no function is named.
  [[nodiscard]] std::string excuse(std::span<const Delay* const> delays) const {
    if (delays.front()->is_leftover) {
      return "This is what the functions in the other findings leave unexplained.";
    }
    if (!has_samples(evidence_.recording)) return "";
    const auto sees_sleep = [](const RankProfile& rank) { return rank.samples.real_time; };
    if (std::ranges::none_of(evidence_.profile.ranks, sees_sleep)) {
      return "Samples of CPU time name no cause. Without `--sample`, blocked time is sampled too.";
    }
    std::vector<const causes::Account*> accounts;
    for (const Delay* delay : delays) {
      for (const causes::Claim& claim : delay->claims) accounts.push_back(claim.account);
    }
    return causes::has_enough_samples(accounts) ? "In the samples, no function stands out as the cause."
                                                : "There are too few samples to name the cause. A longer run "
                                                  "would show it, or a higher rate (-f).";
  }

  // The first of the delays is the costliest.
  Finding& start(std::span<const Delay* const> delays, const causes::Occasions& occasions, int64_t rank) {
    const Delay& first = *delays.front();
    const Origin& main = first.main_call().second;
    const Words& words = kWords.at(static_cast<size_t>(main.kind));
    const bool is_pgas = evidence_.recording.functions[main.call.function].is(format::Paradigm::kPgas);
    const std::string who = rank >= 0 ? fmt::format("rank {}", rank) : "the late ranks";
    Finding finding{.id = words.id,
                    .rank = rank,
                    .function = evidence_.recording.strings[name_of(main.call)],
                    .site = main.call.site,
                    .advice = fmt::format(fmt::runtime(is_pgas ? kPgasAdvice : words.advice), who),
                    .worst = occasions.worst};
    for (const Delay* delay : delays) finding.cost_ns += delay->cost_ns();
    if (first.culprit != nullptr) {
      finding.cause = cause_of(*first.culprit, excess_of(delays));
      finding.evidence = describe(*first.culprit, main.rank);
      // The total of a function that makes the call, such as main, says nothing about one of its lines.
      const bool makes_call =
          std::ranges::count(context_of(evidence_.recording, evidence_.locations, main.call.site),
                             finding.cause->frame.function, &trace::Frame::function) != 0;
      finding.advice =
          rank >= 0 && !makes_call && is_staggered(*first.culprit, rank, finding.cause->excess_ns)
              ? kStaggeredAdvice
              : advice_for(*first.culprit, who);
    } else if (std::string why = excuse(delays); !why.empty()) {
      finding.evidence.push_back(std::move(why));
    }
    if (!occasions.evidence.empty()) finding.evidence.push_back(occasions.evidence);
    return found_.emplace_back(std::move(finding));
  }

  [[nodiscard]] causes::Occasions occasions_of(std::span<const Delay* const> delays) const {
    std::vector<causes::Claim> claims;
    for (const Delay* delay : delays) claims.insert(claims.end(), delay->claims.begin(), delay->claims.end());
    return causes::find_occasions(evidence_, claims);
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

  [[nodiscard]] std::string share_of_calls(const Delay& delay) const {
    const auto& [where, main] = delay.main_call();
    const uint64_t calls = count_calls(main.rank, where);
    if (calls <= 1) return "";
    return fmt::format("in {}% of {}", std::clamp<uint64_t>(100 * main.times_late / calls, 1, 100),
                       format_count(calls, "call"));
  }

  void explain_rank(const Delay& delay) {
    const auto& [where, main] = delay.main_call();
    const Origin& sum = delay.sum;
    const std::array delays{&delay};
    const causes::Occasions occasions = occasions_of(delays);
    Finding& finding = start(delays, occasions, main.rank);
    const std::string when = occasions.when.empty() ? share_of_calls(delay) : occasions.when;
    const std::string cost = format_duration(finding.cost_ns);
    if (finding.cause) {
      finding.summary =
          fmt::format("Rank {} spends {} more than the others in {} before {}{}{}; they wait {} for it.",
                      main.rank, format_duration(finding.cause->excess_ns), causes::name_of(*delay.culprit),
                      short_call(main.call, *delay.culprit), when.empty() ? "" : ", ", when, cost);
      const trace::StringId waited_in = name_of(sum.waited_in.value);
      finding.evidence.push_back(
          fmt::format("The late call is {}{}.", call(main.call),
                      waited_in == name_of(main.call)
                          ? ""
                          : ". The others wait mostly in " + evidence_.recording.strings[waited_in]));
    } else {
      finding.summary = fmt::format("Rank {} reaches {} late{}{}; the other ranks wait {} for it.", main.rank,
                                    call(main.call), when.empty() ? "" : " ", when, cost);
      if (sum.direct_ns != 0) {
        finding.evidence.push_back(fmt::format("They wait {} for rank {} itself, mostly in {}.",
                                               format_duration(sum.direct_ns), main.rank,
                                               call(sum.waited_in.value)));
      }
    }
    if (delay.beside_ns > finding.cost_ns / 20) {
      finding.evidence.push_back(fmt::format("They wait {} more there, for small excesses in other code.",
                                             format_duration(delay.beside_ns)));
    }
    if (sum.passed_ns > sum.direct_ns / 20) {
      finding.evidence.push_back(
          fmt::format("For {} of that they wait for ranks that only pass its delay on, such as rank {}.",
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

  void explain_ranks(std::span<const Delay* const> delays, int64_t cost_ns) {
    constexpr size_t kMostListed = 16;
    std::set<int64_t> listed;
    int64_t listed_ns = 0;
    for (const Delay* delay : delays) {
      if (listed.size() == kMostListed || listed_ns >= cost_ns - cost_ns / 10) break;
      listed.insert(delay->sum.rank);
      listed_ns += delay->cost_ns();
    }
    const Origin& main = delays.front()->main_call().second;
    const causes::Occasions occasions = occasions_of(delays);
    Finding& finding = start(delays, occasions, -1);
    const causes::Culprit* culprit = delays.front()->culprit;
    const std::string deed = culprit != nullptr
                                 ? fmt::format("spend longer than the others in {} before {}",
                                               causes::name_of(*culprit), short_call(main.call, *culprit))
                                 : fmt::format("reach {} late", call(main.call));
    finding.summary = fmt::format(
        "{} take turns to {}{}{}; the others wait {} for them.", format_count(delays.size(), "rank"), deed,
        occasions.when.empty() ? "" : ", ", occasions.when, format_duration(cost_ns));
    finding.evidence.insert(
        finding.evidence.begin(),
        {fmt::format("{}% of this goes back to {}.", scaled(100, listed_ns, cost_ns), describe_ranks(listed)),
         fmt::format("The most, {}, goes back to rank {}.", format_duration(delays.front()->cost_ns()),
                     main.rank)});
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
