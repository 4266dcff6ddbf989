// The finding exposed_communication: the GPU waited for a call between ranks, or only communicated.
#include <fmt/core.h>

#include "base/units.h"
#include "reading/analysis/findings/gpu_waits.h"
#include "reading/analysis/findings/places.h"
#include "reading/analysis/waits/blame.h"

namespace strait::analysis {
namespace {

// Less the waits that a late rank is blamed for.
std::vector<Place::Row> rows_of(const Clues& clues) {
  const auto is_exposed = [](const Tally& tally) {
    return tally.kind == kExposedCalls || tally.kind == kExposedKernels;
  };
  std::vector<Place::Row> rows;
  std::map<std::pair<int64_t, uint32_t>, std::pair<int64_t, int64_t>> sites;  // exposed and waited
  for (const Tally& calls : clues.tallies) {
    if (is_exposed(calls)) sites[{calls.rank, calls.site}].first += calls.time_ns;
  }
  for (const ChargedWait& wait : clues.blame.charged) {
    const auto site = sites.find({wait.rank, wait.site});
    if (site != sites.end()) site->second.second += wait.time_ns;
  }
  for (const Tally& calls : clues.tallies) {
    if (!is_exposed(calls)) continue;
    const auto [exposed_ns, waited_ns] = sites[{calls.rank, calls.site}];
    rows.push_back({&calls, scaled(calls.time_ns, excess(exposed_ns, waited_ns), exposed_ns)});
  }
  return rows;
}

// A collective's kernel also waits for the last rank, so only what the quickest rank spends is transfer.
void keep_transfers(const Clues& clues, std::vector<Place::Row>& rows) {
  std::map<std::pair<trace::StringId, uint32_t>, int64_t> least_ns;
  for (const Tally& kernels : clues.tallies) {
    if (kernels.kind != kExposedKernels) continue;
    int64_t& least = least_ns.try_emplace({kernels.function, kernels.site}, INT64_MAX).first->second;
    least = std::min(least, kernels.time_ns);
  }
  for (auto& [tally, cost_ns] : rows) {
    if (tally->kind == kExposedKernels) cost_ns = std::min(cost_ns, least_ns[{tally->function, tally->site}]);
  }
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  std::vector<Place::Row> rows = rows_of(clues);
  keep_transfers(clues, rows);
  std::map<int64_t, int64_t> exposed_ns;  // both by rank
  std::map<int64_t, int64_t> busy_ns;
  for (const Place::Row& row : rows) exposed_ns[row.tally->rank] += row.cost_ns;
  for (const Tally& tally : clues.tallies) busy_ns[tally.rank] += tally.kind == kBusyGpu ? tally.time_ns : 0;
  Places places;
  for (const auto& [tally, cost_ns] : rows) {
    // No more can be hidden than there is work to hide it behind.
    const int64_t all_ns = exposed_ns[tally->rank];
    places.add(*tally, scaled(cost_ns, std::min(busy_ns[tally->rank], all_ns), all_ns));
  }
  return places.explain(evidence, "exposed_communication", [&](const Place& place, Finding& finding) {
    const Tally& worst = place.worst();
    finding.summary =
        fmt::format("{} lets its GPU wait during {}; overlap would save up to {}.", place.who(finding),
                    call_at(evidence, worst), format_duration(finding.cost_ns));
    finding.evidence = {
        fmt::format("Nothing is computed for {} of it, waits for other ranks included.",
                    format_duration(place.sum().time_ns)),
        place.share(),
        fmt::format("Its GPU has {} of work to hide it behind.", format_duration(busy_ns[worst.rank]))};
    finding.advice =
        worst.kind == kExposedCalls
            ? "Launch the kernels that do not need this data before the call, and synchronise after it."
            : "Give the collective a stream of its own, and start it for each part of the data as "
              "soon as that is ready.";
  });
}

}  // namespace

const Detector kExposedCommunication{find_gpu_waits, explain};

}  // namespace strait::analysis
