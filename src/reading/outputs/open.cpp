#include "reading/outputs/open.h"

#include "base/error.h"
#include "base/output_file.h"
#include "base/units.h"
#include "reading/analysis/waits/clocks.h"
#include "recording/format/manifest.h"

namespace strait::outputs {

fs::path locate_named_recording(const std::string& named, const Console& console) {
  fs::path folder = trace::locate_recording(named);
  if (folder.parent_path() == fs::canonical(named)) console.info(0, "reading " + display_path(folder));
  return folder;
}

trace::Recording open_named_recording(const std::string& named) {
  trace::Recording recording = trace::open_recording(locate_named_recording(named));
  const std::optional<int64_t> uncertainty_ns = analysis::align_clocks(recording).uncertainty_ns;
  if (uncertainty_ns != 0) {
    Console().info(0, uncertainty_ns
                          ? "the hosts' clocks are aligned to within " + format_duration(*uncertainty_ns)
                          : "no messages bound how far apart the hosts' clocks are");
  }
  return recording;
}

void refuse_inside_recording(const fs::path& output, const fs::path& folder) {
  std::error_code ignored;
  const fs::path inside =
      fs::weakly_canonical(fs::absolute(output), ignored)
          .lexically_relative(fs::weakly_canonical(folder / format::kRecordingFolder, ignored));
  if (!inside.empty() && *inside.begin() != "..") {
    throw UsageError(output.string() + " is inside the recording. Name a place outside it.");
  }
}

void check_page_path(const fs::path& page, bool forces, const fs::path& folder) {
  if (page.empty()) throw UsageError("--html needs the name of a file.");
  refuse_inside_recording(page, folder);
  const auto is_page = [](const fs::path& file) {
    return starts_like(file, "<!DOCTYPE html>.*<body><header><div><p><b>Strait</b> (report|comparison)</p>");
  };
  check_replaceable(page, {"a report", is_page}, forces);
}

}  // namespace strait::outputs
