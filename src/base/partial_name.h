#pragma once

#include "base/files.h"

namespace strait {

// A hidden, unused name beside `path`, for what is to be renamed to it.
fs::path partial_name(const fs::path& path);

}  // namespace strait
