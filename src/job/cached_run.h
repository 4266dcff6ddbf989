// Runs a program with its compiles cached.
#pragma once

#include "compiling/cache/options.h"
#include "recording/launch/process.h"
#include "settings/settings.h"

namespace strait::job {

// The cache reads only the environment, so this leaves its settings there, for this process and for a
// program.
void export_cache_settings(const settings::Settings& settings);

[[noreturn]] void run_cached(const launch::Command& command, const cache::Options& options);

}  // namespace strait::job
