#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "reading/outputs/focus.h"
#include "reading/outputs/open.h"
#include "reading/outputs/outputs.h"

namespace strait::outputs {
namespace {

analysis::RunTotals read_run(const std::string& named, const analysis::Focus& focus) {
  const trace::Recording recording = open_named_recording(named);
  const trace::Window window = locate_focus(recording, focus).window;
  Progress progress(Console(), "reading " + display_path(recording.folder), recording.event_bytes());
  return analysis::total_run(recording, analysis::make_profile(recording, &progress, {}, window));
}

// A job that was killed early, or that gave up, would pass for a fast one.
std::vector<std::string> reasons_to_doubt(const report::Comparison& comparison) {
  std::vector<std::string> reasons;
  const bool ended_alike = comparison.before.exit_code == comparison.after.exit_code;
  for (const analysis::RunTotals* run : {&comparison.before, &comparison.after}) {
    if (!run->problems.empty()) {
      reasons.push_back(fmt::format("{} is incomplete: {}", run->folder, run->problems.front()));
    } else if (run->exit_code != 0 && !ended_alike) {
      reasons.push_back(
          fmt::format("{} exited with status {}, and the other run did not", run->folder, run->exit_code));
    }
  }
  return reasons;
}

analysis::Change change_of(const report::Comparison& comparison, const std::string& function) {
  std::optional<analysis::Change> sum;
  std::vector<std::string> names;
  for (const analysis::FunctionChange& change : comparison.functions) {
    names.push_back(change.key.name);
    if (change.key.name != function) continue;
    const analysis::Change so_far = sum.value_or(analysis::Change{});
    sum = {so_far.before_ns + change.before.time_ns, so_far.after_ns + change.after.time_ns};
  }
  if (sum) return *sum;
  throw UsageError(fmt::format("--function: neither run has '{}'.{} --json lists the names.", function,
                               suggestion(function, names)));
}

}  // namespace

report::Comparison compare_recordings(const DiffRequest& request) {
  const std::optional<double>& threshold_pct = request.threshold_pct;
  report::Comparison comparison{
      read_run(request.before, request.focus), read_run(request.after, request.focus), {}, {}};
  comparison.functions = analysis::compare_functions(comparison.before, comparison.after);
  for (const std::string& problem : reasons_to_doubt(comparison)) {
    if (threshold_pct) throw Error(problem + ". It can be compared, but not with --threshold.");
    Console().warning(problem);
  }
  for (const analysis::RunTotals* run : {&comparison.before, &comparison.after}) {
    if (!run->was_starved()) continue;
    Console().warning(
        fmt::format("{} was starved: a rank waited for a core for {} of its {}, so a change in time may not "
                    "be the program's. `strait report` says why.",
                    run->folder, format_duration(run->no_core_ns), format_duration(run->run_ns)));
  }
  if (threshold_pct && request.function) {
    comparison.judgement = {request.function, *threshold_pct, change_of(comparison, *request.function)};
  } else if (threshold_pct) {
    comparison.judgement = {
        std::nullopt, *threshold_pct, {comparison.before.run_ns, comparison.after.run_ns}};
  }
  return comparison;
}

}  // namespace strait::outputs
