// What each layer needs in the program's environment, one file each.
#pragma once

#include <string>
#include <vector>

#include "recording/launch/process.h"
#include "settings/settings.h"

namespace strait::launch {

// A variable through which a vendor's runtime loads a probe.
struct Injection {
  const char* variable;
  const char* probe;
};

struct LayerSetup {
  std::vector<const char*> probes;  // the file names of the libraries to preload
  std::vector<Injection> injections;
  Variables variables;
  std::vector<std::string> warnings;  // about words that match nothing, and other tools that are in the way
};

// Of all the layers below together.
LayerSetup set_up_layers(const settings::Settings& settings);

LayerSetup set_up_mpi(const settings::Settings& settings);
LayerSetup set_up_gpu(const settings::Settings& settings);
LayerSetup set_up_ucx(const settings::Settings& settings);
LayerSetup set_up_shmem(const settings::Settings& settings);
LayerSetup set_up_rtc(const settings::Settings& settings);
LayerSetup set_up_sampling(const settings::Settings& settings);
LayerSetup set_up_functions(const settings::Settings& settings);

}  // namespace strait::launch
