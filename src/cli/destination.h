#pragma once

#include "base/error.h"
#include "base/files.h"
#include "recording/format/manifest.h"

namespace strait::cli {

// `folder` holds the recording.
inline void refuse_inside_recording(const fs::path& output, const fs::path& folder) {
  std::error_code ignored;
  const fs::path inside =
      fs::weakly_canonical(fs::absolute(output), ignored)
          .lexically_relative(fs::weakly_canonical(folder / format::kRecordingFolder, ignored));
  if (!inside.empty() && *inside.begin() != "..") {
    throw UsageError(output.string() + " is inside the recording. Name a place outside it.");
  }
}

}  // namespace strait::cli
