// Prices the habits, and puts them into words.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/habits/explain_idle.h"
#include "reading/analysis/habits/places.h"
#include "reading/analysis/storage_reasons.h"

namespace strait::analysis {
namespace {

using Kind = Habit::Kind;

int64_t excess(int64_t amount, int64_t over) { return std::max<int64_t>(amount - over, 0); }

struct Exchange {
  const char* habit;
  const char* where;
  const char* advice;
};
constexpr Exchange kMessages{
    "sends small messages", " at its two ends",
    "Pack each burst into one message of about {}, in a buffer or with a derived datatype."};
constexpr Exchange kAccesses{
    "makes small remote accesses", "",
    "Lay the data of each burst side by side, and move it with one put or get of about {}."};

class Explainer {
 public:
  Explainer(const Evidence& evidence, std::span<const Habit> habits) : evidence_(evidence) {
    for (const Habit& habit : habits) kinds_[habit.kind].push_back(&habit);
    for (const Habit* habit : kinds_[Kind::kBusyGpu]) busy_ns_[habit->rank] += habit->time_ns;
  }

  void add_small_messages() {
    std::map<std::pair<int64_t, int64_t>, std::array<Habit, 2>> pairs;  // by sender and receiver; their ends
    for (const Habit* sends : kinds_[Kind::kSmallSends]) pairs[{sends->rank, sends->peer}][0] += *sends;
    for (const Habit* taken : kinds_[Kind::kSmallReceives]) pairs[{taken->peer, taken->rank}][1] += *taken;
    Places places;
    for (const Habit* sends : kinds_[Kind::kSmallSends]) {
      const auto& [out, in] = pairs[{sends->rank, sends->peer}];
      // The end that computes less between messages waits for the other, however they are packed.
      const int64_t cost_ns = excess(out.time_ns, excess(in.other_ns, out.other_ns)) +
                              excess(in.time_ns, excess(out.other_ns, in.other_ns));
      places.add(*sends,
                 scaled(cost_ns, static_cast<int64_t>(sends->count), static_cast<int64_t>(out.count)));
    }
    places.explain(evidence_, "small_messages", found_, [&](const Place& place, Finding& finding) {
      const Habit& sum = place.sum();
      const Exchange& words = finding.function.starts_with("shmem") ? kAccesses : kMessages;
      finding.summary = fmt::format("{} {} one by one with {}; {} of them take {}.", place.who(finding),
                                    words.habit, call_at(evidence_, place.worst()), format_count(sum.count),
                                    format_duration(finding.cost_ns));
      finding.evidence = {
          fmt::format("They hold {} on average, and go to the same rank in bursts of {}.",
                      format_bytes(sum.bytes / sum.count), format_count(sum.count / sum.groups)),
          fmt::format("Each costs {}{}.", format_duration(finding.cost_ns / static_cast<int64_t>(sum.count)),
                      words.where),
          place.share()};
      finding.advice = fmt::format(fmt::runtime(words.advice), format_bytes(sum.bytes / sum.groups));
    });
  }

  void add_busy_polling() {
    Places places;
    for (const Habit* polls : kinds_[Kind::kPolls]) places.add(*polls, polls->time_ns);
    places.explain(evidence_, "busy_polling", found_, [&](const Place& place, Finding& finding) {
      const Habit& sum = place.sum();
      finding.summary = fmt::format("{} polls with {}; {} that find nothing take {}.", place.who(finding),
                                    call_at(evidence_, place.worst()), format_count(sum.count, "call"),
                                    format_duration(finding.cost_ns));
      finding.evidence = {fmt::format("They are spread over {}, in {} with no message in between.",
                                      format_duration(sum.other_ns), format_count(sum.groups, "run")),
                          place.share()};
      finding.advice = "Do useful work between the polls, and poll less often.";
      std::map<int64_t, int64_t> awaited_ns;
      for (const Place::Row& row : place.rows()) awaited_ns[row.habit->peer] += row.cost_ns;
      const auto [peer, peer_ns] = largest(awaited_ns).front();
      if (peer < 0) return;
      finding.evidence.push_back(
          fmt::format("{} of it ends with a message from rank {}.", format_duration(peer_ns), peer));
      finding.advice += fmt::format(
          " If there is no such work, have rank {} send sooner: a blocking wait would take as long.", peer);
    });
  }

  void add_exposed_communication(std::span<const ChargedWait> waits) {
    std::vector<Place::Row> rows = exposed_calls(waits);
    add_exposed_kernels(rows);
    std::map<int64_t, int64_t> exposed_ns;
    for (const Place::Row& row : rows) exposed_ns[row.habit->rank] += row.cost_ns;
    Places places;
    for (const auto& [habit, cost_ns] : rows) {
      // No more can be hidden than there is work to hide it behind.
      const int64_t all_ns = exposed_ns[habit->rank];
      places.add(*habit, scaled(cost_ns, std::min(busy_ns_[habit->rank], all_ns), all_ns));
    }
    places.explain(evidence_, "exposed_communication", found_, [&](const Place& place, Finding& finding) {
      const Habit& worst = place.worst();
      finding.summary =
          fmt::format("{} lets its GPU wait during {}; overlap would save up to {}.", place.who(finding),
                      call_at(evidence_, worst), format_duration(finding.cost_ns));
      finding.evidence = {
          fmt::format("Nothing is computed for {} of it, waits for other ranks included.",
                      format_duration(place.sum().time_ns)),
          place.share(),
          fmt::format("Its GPU has {} of work to hide it behind.", format_duration(busy_ns_[worst.rank]))};
      finding.advice =
          worst.kind == Kind::kExposedCalls
              ? "Launch the kernels that do not need this data before the call, and synchronise after it."
              : "Give the collective a stream of its own, and start it for each part of the data as "
                "soon as that is ready.";
    });
  }

  void add_storage_fallback() {
    Directs directs;
    for (const Habit* direct : kinds_[Kind::kDirectIo]) {
      directs[{direct->function, direct->size_bits}] += *direct;
    }
    Places places;
    for (const Habit* slow : kinds_[Kind::kFallbacks]) {
      // With nothing to compare, the data moves twice where it could move once.
      const int64_t guess_ns = slow->certain_reasons != 0 ? slow->other_ns / 2 : slow->other_ns;
      const Habit* direct = like(directs, *slow);
      const int64_t direct_ns = direct == nullptr
                                    ? guess_ns
                                    : scaled(direct->other_ns, static_cast<int64_t>(slow->bytes),
                                             static_cast<int64_t>(direct->bytes));
      places.add(*slow, scaled(slow->time_ns, excess(slow->other_ns, direct_ns), slow->other_ns));
    }
    places.explain(evidence_, "storage_fallback", found_, [&](const Place& place, Finding& finding) {
      describe_fallback(place, like(directs, place.worst()), finding);
    });
  }

  std::vector<Finding> found() && { return std::move(found_); }

 private:
  using Directs = std::map<std::pair<trace::StringId, int>, Habit>;  // by function and size

  static const Habit* like(const Directs& directs, const Habit& slow) {
    for (const int step : {0, -1, 1}) {
      const auto found = directs.find({slow.function, slow.size_bits + step});
      if (found != directs.end()) return &found->second;
    }
    return nullptr;
  }

  static std::string rate(const Habit& transfers) {
    const int64_t bytes = scaled(static_cast<int64_t>(transfers.bytes), 1'000'000'000, transfers.other_ns);
    return format_bytes(static_cast<uint64_t>(bytes)) + "/s";
  }

  void describe_fallback(const Place& place, const Habit* direct, Finding& finding) const {
    namespace event_types = format::storage;
    const Habit& worst = place.worst();
    finding.summary = fmt::format(
        "{} {} the direct path in {}; {} about {} longer for it.", place.who(finding),
        worst.certain_reasons != 0 ? "leaves" : "seems to leave", call_at(evidence_, worst),
        place.sum().count == 1 ? "1 transfer takes" : format_count(place.sum().count) + " transfers take",
        format_duration(finding.cost_ns));
    const std::string& why = evidence_.recording.strings[worst.subject];
    if (!why.empty()) finding.evidence.push_back("Why: " + why + ".");
    finding.evidence.push_back(
        fmt::format("They move {} at {}. ", format_bytes(place.sum().bytes), rate(place.sum())) +
        (direct != nullptr ? fmt::format("Direct ones of that size reach {}.", rate(*direct))
                           : "None of that size goes directly, so the cost is a guess: half of their time."));
    finding.evidence.push_back(place.share());
    const auto library =
        finding.function.starts_with("hip") ? event_types::Library::kHipFile : event_types::Library::kCuFile;
    const uint32_t reasons = worst.certain_reasons != 0 ? worst.certain_reasons : worst.reasons;
    std::vector<std::string> cures;
    for (uint8_t reason = 0; reason < event_types::kReasonCount; ++reason) {
      if ((reasons & bit(event_types::Reason{reason})) != 0) {
        cures.emplace_back(cure_of(library, event_types::Reason{reason}));
      }
    }
    finding.advice = join(cures, " ");
  }

  // Less the waits that a late rank is blamed for.
  std::vector<Place::Row> exposed_calls(std::span<const ChargedWait> waits) {
    std::map<std::pair<int64_t, uint32_t>, std::pair<int64_t, int64_t>> sites;  // exposed and waited
    for (const Habit* calls : kinds_[Kind::kExposedCalls]) {
      sites[{calls->rank, calls->site}].first += calls->time_ns;
    }
    for (const ChargedWait& wait : waits) {
      const auto site = sites.find({wait.rank, wait.site});
      if (site != sites.end()) site->second.second += wait.time_ns;
    }
    std::vector<Place::Row> rows;
    for (const Habit* calls : kinds_[Kind::kExposedCalls]) {
      const auto [exposed_ns, waited_ns] = sites[{calls->rank, calls->site}];
      rows.push_back({calls, scaled(calls->time_ns, excess(exposed_ns, waited_ns), exposed_ns)});
    }
    return rows;
  }

  // A collective's kernel also waits for the last rank, so only what the quickest rank spends is transfer.
  void add_exposed_kernels(std::vector<Place::Row>& rows) {
    std::map<std::pair<trace::StringId, uint32_t>, int64_t> least_ns;
    for (const Habit* kernels : kinds_[Kind::kExposedKernels]) {
      int64_t& least = least_ns.try_emplace({kernels->function, kernels->site}, INT64_MAX).first->second;
      least = std::min(least, kernels->time_ns);
    }
    for (const Habit* kernels : kinds_[Kind::kExposedKernels]) {
      rows.push_back({kernels, least_ns[{kernels->function, kernels->site}]});
    }
  }

  const Evidence& evidence_;
  std::map<Kind, std::vector<const Habit*>> kinds_;
  std::map<int64_t, int64_t> busy_ns_;  // of each rank's GPUs
  std::vector<Finding> found_;
};

}  // namespace

std::vector<Finding> explain_habits(const Evidence& evidence, std::span<const Habit> habits,
                                    std::span<const ChargedWait> waits) {
  Explainer explainer(evidence, habits);
  explainer.add_small_messages();
  explainer.add_busy_polling();
  explainer.add_exposed_communication(waits);
  explainer.add_storage_fallback();
  std::vector<Finding> found = std::move(explainer).found();
  if (std::optional<Finding> idle = explain_idle_gpus(evidence, habits)) found.push_back(std::move(*idle));
  return found;
}

}  // namespace strait::analysis
