// The files of an OTF2 archive: the anchor NAME.otf2, NAME.def and the folder NAME.
#pragma once

#include <functional>

#include "base/files.h"

namespace strait::exports::otf2 {

// `write` makes the archive in the folder that it is given, and it then takes the place of an earlier export.
// With `force` it also replaces other files, but never a folder that holds more than an archive's.
void replace_archive(const fs::path& anchor, bool force, const std::function<void(const fs::path&)>& write);

}  // namespace strait::exports::otf2
