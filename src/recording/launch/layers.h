// A layer is one thing that Strait can record, such as MPI. Outside the program, its descriptor is all that
// is known of it: `strait run` loads its probe from that, and `strait doctor` checks what it needs.
//
// To add a layer, write its probe in a folder of probes/, give it a switch in settings/table.cpp, and
// describe it in a file here, which layers.cpp lists.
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

// What a loaded library says of itself.
struct Release {
  std::string version;
  std::string vendor = {};  // where the library's name does not tell
};

// A library that the layer traces, and that `strait doctor` looks for beside the MPI launchers.
struct TracedLibrary {
  std::string_view id;
  std::string_view name;
  std::string_view files;            // spaces separate them
  const char* symbol;                // by which the probe knows it
  Release (*release)(void* handle);  // null if it has no way to say
  std::string_view cure;
};

// A line of `strait doctor`. Scripts rely on the ids.
struct Feature {
  std::string_view id;
  std::string_view name;
  // The ids of checks, with hardware first. Spaces separate the needs, and | the ways to meet one.
  std::string_view needs;
};

struct Layer {
  const char* probe;
  // Any of these turns the layer on, and one without switches is always set up. MODE=sampling turns off the
  // first kind.
  std::vector<settings::Key> tracing_switches = {};
  std::vector<settings::Key> other_switches = {};
  // Adds what the probe must be told, and returns false if it would record nothing. It may be null.
  bool (*set_up)(const settings::Settings& settings, LayerSetup& setup) = nullptr;
  std::string_view only_on_x86_64 = {};  // the warning on other processors, where the probe is not built
  std::vector<TracedLibrary> libraries = {};
  std::vector<Feature> features = {};

  [[nodiscard]] bool is_built() const;
};

// In the order in which the loader gets their probes.
std::vector<Layer> layers();

// Turns off the tracing that MODE=sampling excludes. Call it once every source of settings has been read.
void apply_mode(settings::Settings& settings);

// Of all the layers that are on. Only the launcher of a rank calls it, since it depends on the rank's
// environment.
LayerSetup set_up_layers(const settings::Settings& settings);

Layer pcontrol_layer();
Layer mpi_layer();
Layer gpu_layer();
Layer ucx_layer();
Layer shmem_layer();
Layer rtc_layer();
Layer sampling_layer();
Layer functions_layer();

inline constexpr std::string_view kGetMpi =
    "Load your site's MPI module, or install Open MPI or MPICH (Debian: openmpi-bin).";

}  // namespace strait::launch
