#include "recording/launch/layers.h"

namespace strait::launch {

LayerSetup set_up_rtc(const settings::Settings& settings) {
  if (!settings.is_on(settings::Key::kUseGpu) || !settings.is_on(settings::Key::kUseRtc)) return {};
  return {.probes = {"libstrait-rtc.so"}};
}

}  // namespace strait::launch
