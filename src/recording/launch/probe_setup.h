// Turns settings into the environment that loads and configures the probes.
#pragma once

#include <string>

#include "base/console.h"
#include "base/files.h"
#include "recording/launch/layers.h"
#include "recording/launch/spool.h"
#include "recording/launch/supervisor.h"
#include "settings/settings.h"

namespace strait::launch {

fs::path own_executable();
// A library of Strait's, by its file name. Throws Error when it is missing.
fs::path installed_probe(const char* library);
// Adds the variables that load these libraries into a program.
void preload(std::vector<fs::path> probes, Variables& variables);

// Throws Error when a probe is not installed.
Variables probe_variables(const settings::Settings& settings, const LayerSetup& layers, const Spool& spool,
                          const Console& console);

}  // namespace strait::launch
