#pragma once

#include "base/console.h"
#include "trace/recording.h"

namespace strait::cli {

// Opens the recording that the user named, and says which one it is if they named a folder of several.
inline trace::Recording open_named_recording(const std::string& named) {
  const fs::path folder = trace::locate_recording(named);
  if (folder.parent_path() == fs::canonical(named)) Console().info(0, "reading " + display_path(folder));
  return trace::open_recording(folder);
}

}  // namespace strait::cli
