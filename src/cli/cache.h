#pragma once

#include "cli/arguments.h"

namespace strait::cli {

// From the flags that name stores, the environment and the config files. The cache's are left in the
// environment.
settings::Settings read_cache_settings(const Arguments& arguments);

}  // namespace strait::cli
