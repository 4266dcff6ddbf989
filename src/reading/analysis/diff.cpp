#include "reading/analysis/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "reading/analysis/gpu_lines.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/sampled_work.h"

namespace strait::analysis {
namespace {

void add_samples(const trace::Recording& recording, std::span<const trace::Location> locations,
                 const Profile& profile, RunTotals& run) {
  Samples samples;
  for (const RankProfile& rank : profile.ranks) samples += rank.samples;
  const SampledWork work = sum_sampled_work(recording, locations, profile.ranks);
  if (work.whole.count == 0) return;
  run.period_ns = std::max<int64_t>(work.whole.time_ns / static_cast<int64_t>(work.whole.count), 1);
  run.samples_sleep = samples.real_time;
  const auto ranks = static_cast<int64_t>(run.ranks);
  for (const SampledFunction& function : sampled_functions(recording, locations, samples)) {
    const std::string file = fs::path(function.file).filename();
    run.sampled[function.name] = {.total_ns = function.total.time_ns / ranks,
                                  .place = file.empty() ? "" : fmt::format("{}:{}", file, function.line)};
  }
  for (const WorkFunction& function : work.functions) {
    if (function.state != WorkFunction::State::kInCall) {
      run.sampled[function.name].self_ns += function.time_ns / ranks;
    }
  }
  for (const WorkLibrary& library : work.libraries) {
    run.libraries[library.name].self_ns = library.time_ns() / ranks;
  }
}

std::vector<SampledChange> compare_tables(const RunTotals& before, const RunTotals& after,
                                          std::map<std::string, RunTotals::Sampled> RunTotals::*table) {
  std::map<std::string, std::pair<RunTotals::Sampled, RunTotals::Sampled>> both;
  for (const auto& [name, times] : before.*table) both[name].first = times;
  for (const auto& [name, times] : after.*table) both[name].second = times;
  std::vector<SampledChange> changes;
  changes.reserve(both.size());
  for (const auto& [name, times] : both) {
    const auto& [was, is] = times;
    const double error_ns =
        std::hypot(before.sampling_error_ns(was.self_ns), after.sampling_error_ns(is.self_ns));
    changes.push_back({name,
                       is.place.empty() ? was.place : is.place,
                       {was.self_ns, is.self_ns},
                       {was.total_ns, is.total_ns},
                       std::abs(static_cast<double>(is.self_ns - was.self_ns)) > error_ns});
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const SampledChange& c) { return c.self.growth_ns(); });
  return changes;
}

}  // namespace

RunTotals total_run(const trace::Recording& recording, std::span<const trace::Location> locations,
                    const Profile& profile) {
  RunTotals run{.folder = display_path(recording.folder),
                .ranks = profile.ranks.size(),
                .world_size = std::max<uint64_t>(profile.world_size, profile.ranks.size())};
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
  add_samples(recording, locations, profile, run);
  const GpuTimes gpu = sum_gpu_times(recording, locations, profile);
  for (const auto& [line, time] : gpu.by_line) run.gpu_lines[line].self_ns = time.time_ns / ranks;
  for (const auto& [name, time] : gpu.by_operator) run.gpu_operators[name].self_ns = time.time_ns / ranks;
  run.problems = describe_problems(profile);
  for (const auto& [slot, launch] : recording.launches) {
    if (run.exit_code == 0 && launch.end) run.exit_code = launch.end->exit_code;
  }
  return run;
}

bool RunTotals::was_starved() const { return is_starvation(no_core_ns, run_ns); }

// Three standard deviations of a count of samples, since a program has hundreds of functions.
double RunTotals::sampling_error_ns(int64_t time_ns) const {
  return 3 * std::sqrt(static_cast<double>(std::max<int64_t>(time_ns, 0)) * static_cast<double>(period_ns) /
                       static_cast<double>(ranks));
}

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

std::vector<SampledChange> compare_samples(const RunTotals& before, const RunTotals& after,
                                           std::map<std::string, RunTotals::Sampled> RunTotals::*table) {
  return have_like_samples(before, after) ? compare_tables(before, after, table)
                                          : std::vector<SampledChange>();
}

std::vector<SampledChange> compare_gpu_times(const RunTotals& before, const RunTotals& after,
                                             std::map<std::string, RunTotals::Sampled> RunTotals::*table) {
  if ((before.*table).empty() || (after.*table).empty()) return {};
  std::vector<SampledChange> changes = compare_tables(before, after, table);
  for (SampledChange& change : changes) change.is_beyond_chance = true;
  return changes;
}

}  // namespace strait::analysis
