#include "reading/report/diff.h"

#include <fmt/core.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/open.h"

namespace strait::cli {
namespace {

constexpr int kRegressed = 3;  // errors are 1 and 2

std::optional<double> read_threshold(const Arguments& arguments) {
  if (!arguments.has("threshold")) {
    if (arguments.has("function")) {
      throw UsageError("--function says what --threshold applies to. Give both.");
    }
    return std::nullopt;
  }
  std::string text(trim(arguments.value("threshold")));
  if (text.ends_with('%')) text.pop_back();
  const std::optional<double> pct = parse_number(text);
  if (!pct || !std::isfinite(*pct) || *pct < 0) {
    throw UsageError(fmt::format("--threshold: '{}' is not a percentage of 0 or more, such as 5 or 2.5%.",
                                 arguments.value("threshold")));
  }
  return pct;
}

analysis::RunTotals read_run(const std::string& named) {
  const trace::Recording recording = open_named_recording(named);
  Progress progress(Console(), "reading " + display_path(recording.folder), recording.event_bytes());
  return analysis::total_run(recording, analysis::make_profile(recording, &progress));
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

int diff(Words words) {
  const Arguments arguments(
      words,
      "strait diff BEFORE AFTER [--threshold PERCENT] [--json]\n\n"
      "Shows what became faster or slower between two recordings.",
      {{"threshold", 't', "PERCENT", "exit with 3 if the run's time grew by more than this"},
       {"function", '\0', "NAME", "apply the threshold to this function, range or kernel instead"},
       {"json", '\0', "", "print every figure as JSON"}});
  const std::optional<double> threshold_pct = read_threshold(arguments);
  const std::vector<std::string>& named = arguments.operands(2, 2);
  report::Comparison comparison{read_run(named[0]), read_run(named[1]), {}, {}};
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
  if (threshold_pct && arguments.has("function")) {
    const std::string function = arguments.value("function");
    comparison.judgement = {function, *threshold_pct, change_of(comparison, function)};
  } else if (threshold_pct) {
    comparison.judgement = {
        std::nullopt, *threshold_pct, {comparison.before.run_ns, comparison.after.run_ns}};
  }
  print(arguments.has("json") ? report::render_diff_json(comparison) : report::render_diff_text(comparison));
  return comparison.judgement && comparison.judgement->regressed() ? kRegressed : 0;
}

}  // namespace strait::cli
