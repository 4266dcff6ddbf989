#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/focus.h"
#include "reading/outputs/outputs.h"

namespace strait::cli {

int report(Words words) {
  const Arguments arguments(
      words,
      "strait report DIR [--json] [--html FILE]\n\n"
      "Says who caused the waits, where the time went and who talked to whom. The job may be running, or "
      "killed.\n"
      "Under `mpirun -n K`, K processes share the work.",
      {{"json", '\0', "", "print every figure as JSON"},
       {"html", '\0', "FILE", "also write the report as one page that works offline"},
       {"force", '\0', "", "let the page replace a file that is no earlier report"},
       kFromOption,
       kToOption,
       kStepsOption,
       {"top", '\0', "N", "show every table, with this many functions, call sites and ranges"},
       {"no-findings", '\0', "", "only add up time and traffic, which is much faster"},
       {"mpi-library", '\0', "FILE", "share the work through this MPI library, whatever the launcher"},
       {"no-mpi", '\0', "", "work alone, even under mpirun"}});
  if (arguments.has("mpi-library") && arguments.has("no-mpi")) {
    throw UsageError("--mpi-library and --no-mpi contradict each other.");
  }
  const std::optional<int64_t> top = parse_integer(arguments.given("top").value_or("0"));
  if (!top || *top < 0) throw UsageError("--top: '" + arguments.value("top") + "' is not a number of rows.");
  outputs::report_recording({.recording = arguments.operands(1, 1)[0],
                             .as_json = arguments.has("json"),
                             .page = arguments.given("html"),
                             .forces = arguments.has("force"),
                             .top = *top,
                             .diagnoses = !arguments.has("no-findings"),
                             .focus = read_focus(arguments),
                             .may_use_mpi = !arguments.has("no-mpi"),
                             .mpi_library = arguments.given("mpi-library"),
                             .words = {words.begin(), words.end()}});
  return 0;
}

}  // namespace strait::cli
