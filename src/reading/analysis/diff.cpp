#include "reading/analysis/diff.h"

#include <algorithm>

#include "base/error.h"
#include "reading/analysis/problems.h"

namespace strait::analysis {

RunTotals total_run(const trace::Recording& recording, const Profile& profile) {
  RunTotals run{.folder = display_path(recording.folder), .ranks = profile.ranks.size()};
  if (profile.ranks.empty()) {
    throw Error(run.folder + " has no recorded call, so there is nothing to compare.");
  }
  std::map<FunctionKey, Totals> sums;
  for (const RankProfile& rank : profile.ranks) {
    run.run_ns = std::max(run.run_ns, profile.end_ns - rank.start_ns);
    run.outside_ns += std::max<int64_t>(rank.wall_ns() - rank.traced_ns, 0);
    run.no_core_ns += rank.no_core.outside_calls_ns;
    for (const auto& [key, totals] : rank.functions) sums[key] += totals;
  }
  const auto ranks = static_cast<int64_t>(run.ranks);
  run.outside_ns /= ranks;
  for (auto& [key, totals] : sums) {
    totals.time_ns /= ranks;
    run.functions[{recording.strings[key.name], recording.strings[key.layer], key.kind}] = totals;
  }
  run.no_core_ns /= ranks;
  run.problems = describe_problems(profile);
  for (const auto& [slot, launch] : recording.launches) {
    if (run.exit_code == 0 && launch.end) run.exit_code = launch.end->exit_code;
  }
  return run;
}

bool RunTotals::was_starved() const { return is_starvation(no_core_ns, run_ns); }

std::optional<double> Change::growth_pct() const {
  if (before_ns <= 0) return std::nullopt;
  return 100 * static_cast<double>(growth_ns()) / static_cast<double>(before_ns);
}

bool Change::exceeds(double threshold_pct) const {
  const std::optional<double> pct = growth_pct();
  return pct ? *pct > threshold_pct : after_ns > 0;
}

std::vector<FunctionChange> compare_functions(const RunTotals& before, const RunTotals& after) {
  std::map<RunTotals::Key, std::pair<Totals, Totals>> both;
  for (const auto& [key, totals] : before.functions) both[key].first = totals;
  for (const auto& [key, totals] : after.functions) both[key].second = totals;
  std::vector<FunctionChange> changes;
  changes.reserve(both.size());
  for (const auto& [key, totals] : both) changes.push_back({key, totals.first, totals.second});
  std::ranges::stable_sort(changes, std::greater(),
                           [](const FunctionChange& c) { return c.time().growth_ns(); });
  return changes;
}

}  // namespace strait::analysis
