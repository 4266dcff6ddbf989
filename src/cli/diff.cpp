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
      "strait diff BEFORE AFTER [--threshold PERCENT] [--json] [--html FILE]\n"
      "       strait diff RUN RUN RUN... [--weak]\n\n"
      "Shows what became faster or slower between two recordings. Of three or more, it shows how the "
      "program\n"
      "scales, and which functions do not.",
      {{"threshold", 't', "PERCENT", "exit with 3 if the run's time grew by more than this"},
       {"function", '\0', "NAME", "apply the threshold to this function, range or kernel instead"},
       kFromOption,
       kToOption,
       kStepsOption,
       {"weak", '\0', "", "the problem grows with the number of ranks, so the time should stay the same"},
       {"json", '\0', "", "print every figure as JSON"},
       {"html", '\0', "FILE", "also write the comparison as one page that works offline"},
       {"force", '\0', "", "let the page replace a file that is no earlier report"}});
  const outputs::DiffRequest request{.recordings = arguments.operands(2, SIZE_MAX),
                                     .focus = read_focus(arguments),
                                     .as_json = arguments.has("json"),
                                     .page = arguments.given("html"),
                                     .forces = arguments.has("force"),
                                     .threshold_pct = read_threshold(arguments),
                                     .function = arguments.given("function"),
                                     .is_weak = arguments.has("weak")};
  if (request.threshold_pct && (request.recordings.size() > 2 || request.is_weak)) {
    throw UsageError("--threshold applies to two runs, before and after, and not to a study of scaling.");
  }
  return outputs::compare_recordings(request) ? kRegressed : 0;
}

}  // namespace strait::cli
