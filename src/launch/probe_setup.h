// Turns settings into the environment that loads and configures the probes.
#pragma once

#include <string>

#include "base/console.h"
#include "base/files.h"
#include "launch/spool.h"
#include "launch/supervisor.h"
#include "settings/settings.h"

namespace strait::launch {

fs::path own_executable();

// A warning for each word of the permit and reject lists that matches nothing.
std::vector<std::string> check_mpi_lists(const settings::Settings& settings);

// Throws Error when a probe is not installed.
Variables probe_variables(const settings::Settings& settings, const Spool& spool, const Console& console);

}  // namespace strait::launch
