#include "recording/launch/layers.h"

#include <algorithm>

#include "settings/sampling.h"

namespace strait::launch {

bool Layer::is_built() const {
#if defined(__x86_64__)
  return true;
#else
  return only_on_x86_64.empty();
#endif
}

std::vector<Layer> layers() {
  return {pcontrol_layer(), mpi_layer(), gpu_layer(),      ucx_layer(),
          shmem_layer(),    rtc_layer(), sampling_layer(), functions_layer()};
}

void apply_mode(settings::Settings& settings) {
  if (!settings::is_sampling_mode(settings)) return;
  for (const Layer& layer : layers()) {
    for (const settings::Key key : layer.tracing_switches) settings::imply_by_mode(settings, key, "false");
  }
}

LayerSetup set_up_layers(const settings::Settings& settings) {
  const auto is_on = [&](settings::Key key) { return settings.is_on(key); };
  LayerSetup setup;
  for (const Layer& layer : layers()) {
    std::vector<settings::Key> switches = layer.tracing_switches;
    switches.insert(switches.end(), layer.other_switches.begin(), layer.other_switches.end());
    if (!switches.empty() && std::ranges::none_of(switches, is_on)) continue;
    if (layer.set_up != nullptr && !layer.set_up(settings, setup)) continue;
    if (layer.is_built()) {
      setup.probes.push_back(layer.probe);
    } else {
      setup.warnings.emplace_back(layer.only_on_x86_64);
    }
  }
  return setup;
}

}  // namespace strait::launch
