#pragma once

#include "base/console.h"
#include "reading/trace/recording.h"

namespace strait::outputs {

// The recording that the user named. Says which one it is if they named a folder of several.
fs::path locate_named_recording(const std::string& named, const Console& console = {});
// With the clocks of its hosts aligned.
trace::Recording open_named_recording(const std::string& named);

// `folder` holds the recording. Throws UsageError.
void refuse_inside_recording(const fs::path& output, const fs::path& folder);
// The same for the file of --html, which may replace only an earlier page unless `forces`.
void check_page_path(const fs::path& page, bool forces, const fs::path& folder);

}  // namespace strait::outputs
