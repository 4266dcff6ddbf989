#include <fmt/core.h>

#include "base/console.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "reading/trace/recording.h"
#include "recording/launch/placement.h"
#include "recording/launch/salvage.h"

namespace strait::cli {

int collect(Words words) {
  const Arguments arguments(
      words,
      "strait collect [DIR]\n\n"
      "Moves the logs that killed launchers left on this host into their recordings: those of\n"
      "the output folder DIR, or else all of yours. Run it on each host of the job.",
      {{"tmpdir", '\0', "PATH", "also look here, if the job ran with STRAIT_TMPDIR"}});
  const std::vector<std::string>& operands = arguments.operands(0, 1);
  const fs::path recording =
      operands.empty() ? fs::path() : trace::locate_recording(operands[0]) / format::kRecordingFolder;
  const launch::Collected collected =
      launch::collect(recording, arguments.given("tmpdir").value_or(environment("STRAIT_TMPDIR")));

  const Console console;
  for (const fs::path& into : collected.recordings) {
    console.info(0, "collected into " + display_path(into.parent_path()));
  }
  console.info(0, fmt::format("found the abandoned logs of {} on {}",
                              format_count(collected.finished, "rank"), launch::host_name()));
  if (collected.in_use != 0) {
    console.info(0, fmt::format("left those of {} still running", format_count(collected.in_use, "rank")));
  }
  return 0;
}

}  // namespace strait::cli
