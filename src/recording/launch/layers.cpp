#include "recording/launch/layers.h"

#include <array>

namespace strait::launch {

LayerSetup set_up_layers(const settings::Settings& settings) {
  // In the order in which the loader gets their libraries.
  constexpr auto kLayers = std::to_array(
      {set_up_mpi, set_up_gpu, set_up_ucx, set_up_shmem, set_up_rtc, set_up_sampling, set_up_functions});
  const auto append = [](auto& to, const auto& more) { to.insert(to.end(), more.begin(), more.end()); };
  LayerSetup all;
  for (const auto set_up : kLayers) {
    const LayerSetup layer = set_up(settings);
    append(all.probes, layer.probes);
    append(all.injections, layer.injections);
    append(all.variables, layer.variables);
    append(all.warnings, layer.warnings);
  }
  return all;
}

}  // namespace strait::launch
