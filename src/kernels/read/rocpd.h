#pragma once

#include "base/files.h"

namespace strait::counters {

// Whether this is a database of rocprofv3's with any counter's value.
bool has_counter_rows(const fs::path& path);

}  // namespace strait::counters
