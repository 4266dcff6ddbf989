#include <algorithm>
#include <cmath>

#include "recording/format/sampling.h"
#include "recording/launch/layers.h"
#include "settings/sampling.h"

namespace strait::launch {

using settings::Key;

LayerSetup set_up_sampling(const settings::Settings& settings) {
  if (!settings.is_on(Key::kUseSampling) && !settings.is_on(Key::kUseProcessSampling)) return {};
#if defined(__x86_64__)
  namespace names = format::sampling;
  const auto period = [&](Key use, Key frequency) {
    return std::to_string(settings.is_on(use) ? settings::period_ns(settings, frequency) : 0);
  };
  const auto nanoseconds = [&](Key key) {
    constexpr double kLongestSeconds = 1e9;
    return std::to_string(std::llround(std::min(settings.number(key), kLongestSeconds) * 1e9));
  };
  return {.probes = {"libstrait-sampling.so"},
          .variables = {{names::kStackPeriodNs, period(Key::kUseSampling, Key::kStackFrequency)},
                        {names::kProcessPeriodNs, period(Key::kUseProcessSampling, Key::kSamplingFrequency)},
                        {names::kRealTime, settings.is_on(Key::kSampleRealTime) ? "1" : "0"},
                        {names::kDelayNs, nanoseconds(Key::kSamplingDelay)},
                        {names::kDurationNs, nanoseconds(Key::kSamplingDuration)}}};
#else
  return {.warnings = {"call stacks and processes are sampled only on x86-64."}};
#endif
}

}  // namespace strait::launch
