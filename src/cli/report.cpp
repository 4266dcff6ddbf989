#include "report/report.h"

#include "cli/arguments.h"
#include "cli/open.h"

namespace strait::cli {

int report(Words words) {
  const Arguments arguments(
      words,
      "strait report DIR [--json]\n\n"
      "Shows where the time went and who talked to whom. The job may be running, or killed.",
      {{"json", '\0', "", "print every figure as JSON"}});
  const trace::Recording recording = open_named_recording(arguments.operands(1, 1)[0]);
  const analysis::Profile profile = [&] {
    Progress progress(Console(), "reading the recording", recording.event_bytes());
    return analysis::make_profile(recording, &progress);
  }();
  const std::vector<trace::Location> locations = trace::symbolise(recording);
  if (arguments.has("json")) report::write_json({recording, profile, locations}, stdout);
  print(arguments.has("json") ? "" : report::render_terminal({recording, profile, locations}));
  return 0;
}

}  // namespace strait::cli
