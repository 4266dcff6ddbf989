// What the parser offers the rest of this folder.
#pragma once

#include <string>

#include "base/files.h"

namespace strait::logic {

// Both read no further than they must, and throw as read_logic does.
bool is_list_file(const fs::path& path);
// Empty if the file names none.
std::string read_architecture(const fs::path& path);

}  // namespace strait::logic
