#include "reading/analysis/scaling.h"

#include <algorithm>
#include <cmath>

#include "base/lookup.h"

namespace strait::analysis {
namespace {

constexpr int64_t kSmallestShareDivisor = 200;

std::vector<Scaling::Function> find_excesses(const Scaling& scaling) {
  const std::vector<Scaling::Run>& runs = scaling.runs;
  const RunTotals& first = runs.front().totals;
  const RunTotals& last = runs.back().totals;
  // Where no rank is added, there is no ideal but the speed-up of the whole.
  const double ideal = !runs.back().efficiency ? runs.back().speed_up
                       : scaling.is_weak       ? 1
                                               : runs.back().ideal_speed_up;
  std::vector<Scaling::Function> functions;
  const auto add = [&](const std::string& name, const std::string& place, auto time_in, bool is_sampled) {
    Scaling::Function function{name, place};
    for (const Scaling::Run& run : runs) function.times_ns.push_back(time_in(run.totals));
    function.excess_ns =
        function.times_ns.back() - std::llround(static_cast<double>(function.times_ns.front()) / ideal);
    const double error_ns = std::hypot(first.sampling_error_ns(function.times_ns.front()) / ideal,
                                       last.sampling_error_ns(function.times_ns.back()));
    if (function.excess_ns > last.run_ns / kSmallestShareDivisor &&
        (!is_sampled || static_cast<double>(function.excess_ns) > error_ns)) {
      functions.push_back(std::move(function));
    }
  };
  for (const auto& entry : last.functions) {
    if (entry.first.kind == FunctionKind::kRegion) continue;
    add(
        entry.first.name, "",
        [&](const RunTotals& run) { return find_or_zero(run.functions, entry.first).time_ns; }, false);
  }
  if (std::ranges::all_of(runs,
                          [&](const Scaling::Run& run) { return have_like_samples(run.totals, last); })) {
    for (const auto& entry : last.sampled) {
      add(
          entry.first, entry.second.place,
          [&](const RunTotals& run) { return find_or_zero(run.sampled, entry.first).self_ns; }, true);
    }
  } else {
    add(
        "outside traced calls", "", [](const RunTotals& run) { return run.outside_ns; }, false);
  }
  std::ranges::stable_sort(functions, std::greater(), &Scaling::Function::excess_ns);
  return functions;
}

}  // namespace

Scaling study_scaling(std::vector<RunTotals> runs, bool is_weak) {
  std::ranges::stable_sort(runs, {}, &RunTotals::world_size);
  const auto first_ns = static_cast<double>(runs.front().run_ns);
  const auto first_ranks = static_cast<double>(runs.front().world_size);
  const bool adds_ranks = runs.back().world_size != runs.front().world_size;
  Scaling scaling{.is_weak = is_weak};
  for (RunTotals& totals : runs) {
    const double ideal = static_cast<double>(totals.world_size) / first_ranks;
    const double speed_up = std::max(first_ns, 1.0) /
                            static_cast<double>(std::max<int64_t>(totals.run_ns, 1)) * (is_weak ? ideal : 1);
    scaling.runs.push_back(
        {std::move(totals), speed_up, ideal, adds_ranks ? std::optional(speed_up / ideal) : std::nullopt});
  }
  scaling.functions = find_excesses(scaling);
  return scaling;
}

}  // namespace strait::analysis
