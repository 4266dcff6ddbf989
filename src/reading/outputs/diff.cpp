#include <fmt/core.h>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/steps/search.h"
#include "reading/outputs/focus.h"
#include "reading/outputs/open.h"
#include "reading/outputs/outputs.h"
#include "reading/report/html/html.h"

namespace strait::outputs {
namespace {

using analysis::RunTotals;

RunTotals read_run(const std::string& named, const DiffRequest& request) {
  const trace::Recording recording = open_named_recording(named);
  if (request.page) check_page_path(*request.page, request.forces, recording.folder);
  const std::vector<trace::Location> locations = trace::symbolise(recording);
  const trace::Window window = locate_focus(recording, request.focus).window;
  Progress progress(Console(), "reading " + display_path(recording.folder), recording.event_bytes());
  RunTotals run =
      analysis::total_run(recording, locations, analysis::make_profile(recording, &progress, {}, window));
  if (auto steps = analysis::find_steps(recording, locations)) {
    run.steps = analysis::summarise(*std::move(steps), window);
  }
  return run;
}

// A job that was killed early, or that gave up, would pass for a fast one.
void check_runs(std::span<const RunTotals> runs, bool has_threshold) {
  const auto doubt = [&](const std::string& reason) {
    if (has_threshold) throw Error(reason + ". It can be compared, but not with --threshold.");
    Console().warning(reason);
  };
  const bool ended_alike =
      std::ranges::count(runs, runs[0].exit_code, &RunTotals::exit_code) == std::ssize(runs);
  for (const RunTotals& run : runs) {
    if (!run.problems.empty()) {
      doubt(fmt::format("{} is incomplete: {}", run.folder, run.problems.front()));
    } else if (run.exit_code != 0 && !ended_alike) {
      doubt(fmt::format("{} exited with status {}, and another run did not", run.folder, run.exit_code));
    }
    if (!run.was_starved()) continue;
    Console().warning(
        fmt::format("{} was starved: a rank waited for a core for {} of its {}, so a change in time may not "
                    "be the program's. `strait report` says why.",
                    run.folder, format_duration(run.no_core_ns), format_duration(run.run_ns)));
  }
}

// A function that was traced has exact times, so its samples are not used.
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
  for (const analysis::SampledChange& change : comparison.sampled) {
    if (change.name == function) return change.total;
    names.push_back(change.name);
  }
  throw UsageError(fmt::format("--function: neither run has '{}'.{} --json lists the names.", function,
                               suggestion(function, names)));
}

report::Comparison compare(const RunTotals& before, const RunTotals& after, const DiffRequest& request) {
  report::Comparison comparison{before,
                                after,
                                analysis::compare_functions(before, after),
                                analysis::compare_samples(before, after, &RunTotals::sampled),
                                analysis::compare_samples(before, after, &RunTotals::libraries),
                                analysis::compare_gpu_times(before, after, &RunTotals::gpu_lines),
                                analysis::compare_gpu_times(before, after, &RunTotals::gpu_operators)};
  if (request.threshold_pct) {
    comparison.judgement = {request.function, *request.threshold_pct,
                            request.function ? change_of(comparison, *request.function)
                                             : analysis::Change{before.run_ns, after.run_ns}};
  }
  return comparison;
}

template <class Result>
void show(const Result& result, const DiffRequest& request) {
  if (request.as_json) print(report::render_json(result));
  if (!request.as_json && !is_standard_output(request.page.value_or(""))) print(report::render_text(result));
  if (!request.page) return;
  report::write_html(result, *request.page);
  Console().info(0, "wrote " + display_path(*request.page));
}

}  // namespace

bool compare_recordings(const DiffRequest& request) {
  std::vector<RunTotals> runs;
  runs.reserve(request.recordings.size());
  for (const std::string& named : request.recordings) runs.push_back(read_run(named, request));
  check_runs(runs, request.threshold_pct.has_value());
  if (runs.size() > 2 || request.is_weak) {
    show(analysis::study_scaling(std::move(runs), request.is_weak), request);
    return false;
  }
  const report::Comparison comparison = compare(runs[0], runs[1], request);
  show(comparison, request);
  return comparison.judgement && comparison.judgement->regressed();
}

}  // namespace strait::outputs
