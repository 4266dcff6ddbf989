#include "recording/launch/layers.h"

namespace strait::launch {

LayerSetup set_up_ucx(const settings::Settings& settings) {
  if (!settings.is_on(settings::Key::kUseUcx)) return {};
  return {.probes = {"libstrait-ucx.so"}};
}

}  // namespace strait::launch
