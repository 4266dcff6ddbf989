#include "doctor/doctor.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"

namespace strait::cli {

int run_doctor(Words words) {
  const Arguments arguments(
      words,
      "strait doctor [--json]\n\n"
      "Says which MPI, UCX, GPU, compiler and permission this machine has, what works as a result, and how\n"
      "to get the rest. Run it where the job runs. The status is 1 only if Strait itself is broken.",
      {{"json", '\0', "", "for scripts"},
       {"timeout", '\0', "SECONDS", "give up on the libraries that have not answered by then (30)"}});
  std::ignore = arguments.operands(0, 0);
  constexpr double kLongestSeconds = 86400;
  const double timeout_s =
      arguments.has("timeout") ? parse_number(arguments.value("timeout")).value_or(0) : 30;
  if (!(timeout_s > 0 && timeout_s <= kLongestSeconds)) {
    throw UsageError(fmt::format("--timeout: '{}' is not a number of seconds above 0 and up to {}.",
                                 arguments.value("timeout"), kLongestSeconds));
  }
  const std::vector<doctor::Check> checks = doctor::all_checks();
  const std::vector<doctor::Component> components = doctor::examine(checks, timeout_s);
  print(arguments.has("json") ? doctor::render_json(components) : doctor::render_text(components));
  return doctor::is_installed(components) ? 0 : 1;
}

}  // namespace strait::cli
