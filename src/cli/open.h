#pragma once

#include "base/console.h"
#include "base/units.h"
#include "reading/analysis/waits/clocks.h"
#include "reading/trace/recording.h"

namespace strait::cli {

// The recording that the user named. Says which one it is if they named a folder of several.
inline fs::path locate_named_recording(const std::string& named, const Console& console = {}) {
  fs::path folder = trace::locate_recording(named);
  if (folder.parent_path() == fs::canonical(named)) console.info(0, "reading " + display_path(folder));
  return folder;
}

// With the clocks of its hosts aligned.
inline trace::Recording open_named_recording(const std::string& named) {
  trace::Recording recording = trace::open_recording(locate_named_recording(named));
  const std::optional<int64_t> uncertainty_ns = analysis::align_clocks(recording).uncertainty_ns;
  if (uncertainty_ns != 0) {
    Console().info(0, uncertainty_ns
                          ? "the hosts' clocks are aligned to within " + format_duration(*uncertainty_ns)
                          : "no messages bound how far apart the hosts' clocks are");
  }
  return recording;
}

}  // namespace strait::cli
