// What the parser offers the rest of this folder.
#pragma once

#include <string>

#include "base/files.h"

namespace strait::logic {

// Reads no further than it must. Empty if the file names none. Throws as read_logic does.
std::string read_architecture(const fs::path& path);

}  // namespace strait::logic
