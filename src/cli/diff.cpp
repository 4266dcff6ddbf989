#include <fmt/core.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/focus.h"
#include "reading/outputs/outputs.h"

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

}  // namespace

int diff(Words words) {
  const Arguments arguments(
      words,
      "strait diff BEFORE AFTER [--threshold PERCENT] [--json]\n\n"
      "Shows what became faster or slower between two recordings.",
      {{"threshold", 't', "PERCENT", "exit with 3 if the run's time grew by more than this"},
       {"function", '\0', "NAME", "apply the threshold to this function, range or kernel instead"},
       kFromOption,
       kToOption,
       kStepsOption,
       {"json", '\0', "", "print every figure as JSON"}});
  const std::optional<double> threshold_pct = read_threshold(arguments);
  const std::vector<std::string>& named = arguments.operands(2, 2);
  const report::Comparison comparison = outputs::compare_recordings(
      {named[0], named[1], threshold_pct, arguments.given("function"), read_focus(arguments)});
  print(arguments.has("json") ? report::render_diff_json(comparison) : report::render_diff_text(comparison));
  return comparison.judgement && comparison.judgement->regressed() ? kRegressed : 0;
}

}  // namespace strait::cli
