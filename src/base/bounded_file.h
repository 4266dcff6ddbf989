#pragma once

#include "base/files.h"

namespace strait {

// Like read_file, and fails with EFBIG as soon as it has seen more than `max_bytes`. So it also ends on a
// device that does not.
std::optional<std::string> read_bounded_file(const fs::path& path, size_t max_bytes);

}  // namespace strait
