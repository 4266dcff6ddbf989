#include <algorithm>
#include <cmath>

#include "recording/format/sampling.h"
#include "recording/launch/layers.h"
#include "settings/sampling.h"

namespace strait::launch {
namespace {

using settings::Key;

bool set_up(const settings::Settings& settings, LayerSetup& setup) {
  namespace names = format::sampling;
  const bool is_by_default = !settings::asks_for_samples(settings);
  if (is_by_default && !settings.is_on(Key::kUseProcessSampling) && !sampling_layer().is_built()) {
    return false;
  }
  const bool slows_down =
      is_by_default && settings.source(Key::kStackFrequency) == settings::Source::kDefault;
  const auto period = [&](Key use, Key frequency) {
    return std::to_string(settings.is_on(use) ? settings::period_ns(settings, frequency) : 0);
  };
  const auto nanoseconds = [&](Key key) {
    constexpr double kLongestSeconds = 1e9;
    return std::to_string(std::llround(std::min(settings.number(key), kLongestSeconds) * 1e9));
  };
  setup.variables.insert(
      setup.variables.end(),
      {{names::kStackPeriodNs, period(Key::kUseSampling, Key::kStackFrequency)},
       {names::kProcessPeriodNs, period(Key::kUseProcessSampling, Key::kSamplingFrequency)},
       {names::kRealTime, settings::samples_real_time(settings) ? "1" : "0"},
       {names::kByDefault, is_by_default ? "1" : "0"},
       {names::kSlowsDown, slows_down ? "1" : "0"},
       {names::kDelayNs, nanoseconds(Key::kSamplingDelay)},
       {names::kDurationNs, nanoseconds(Key::kSamplingDuration)}});
  return true;
}

}  // namespace

Layer sampling_layer() {
  return {.probe = "libstrait-sampling.so",
          .other_switches = {Key::kUseSampling, Key::kUseProcessSampling},
          .set_up = set_up,
          .only_on_x86_64 = "call stacks and processes are sampled only on x86-64.",
          .features = {{"sampling", "sampling and function tracing", "probes x86_64"},
                       {"call_stacks", "the callers of sampled functions", "probes x86_64 glibc"}}};
}

}  // namespace strait::launch
