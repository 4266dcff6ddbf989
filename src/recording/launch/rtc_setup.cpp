#include "recording/launch/layers.h"

namespace strait::launch {
namespace {

bool set_up(const settings::Settings& settings, LayerSetup& /*setup*/) {
  return settings.is_on(settings::Key::kUseGpu);
}

}  // namespace

Layer rtc_layer() {
  return {.probe = "libstrait-rtc.so", .other_switches = {settings::Key::kUseRtc}, .set_up = set_up};
}

}  // namespace strait::launch
