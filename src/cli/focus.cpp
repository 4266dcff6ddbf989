#include "cli/focus.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace strait::cli {
namespace {

int64_t read_time_ns(const Arguments& arguments, std::string_view flag, int64_t absent) {
  if (!arguments.has(flag)) return absent;
  const std::optional<double> time_ns = parse_duration_ns(arguments.value(flag));
  if (time_ns && *time_ns < 0x1p62) return std::llround(*time_ns);
  throw UsageError(
      fmt::format("--{}: '{}' is not a time since the start of the run, such as 2.5, 300ms or 4min.", flag,
                  arguments.value(flag)));
}

trace::Window read_window(const Arguments& arguments) {
  const trace::Window window{read_time_ns(arguments, "from", INT64_MIN),
                             read_time_ns(arguments, "to", INT64_MAX)};
  if (window.end_ns <= std::max<int64_t>(window.start_ns, 0)) {
    throw UsageError("--to must be later than --from, and than 0.");
  }
  return window;
}

analysis::StepRange read_steps(std::string_view text) {
  const size_t dash = text.find('-');
  const std::optional<int64_t> first = parse_integer(text.substr(0, dash));
  std::optional<int64_t> last = first;
  if (dash != std::string_view::npos) {
    last = text.ends_with('-') && dash + 1 == text.size() ? INT64_MAX : parse_integer(text.substr(dash + 1));
  }
  if (!first || !last || *last < *first) {
    throw UsageError(
        fmt::format("--steps: '{}' is not a step or a range of steps, such as 27, 10-19 or 10-.", text));
  }
  return {*first, *last};
}

}  // namespace

analysis::Focus read_focus(const Arguments& arguments) {
  if (!arguments.has("steps")) return {read_window(arguments)};
  if (arguments.has("from") || arguments.has("to")) {
    throw UsageError(
        "--steps cannot be combined with --from or --to. Name the part either by steps or by times.");
  }
  return {.steps = read_steps(arguments.value("steps"))};
}

}  // namespace strait::cli
