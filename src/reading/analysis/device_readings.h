#pragma once

#include <string_view>

#include "reading/analysis/gpu.h"

namespace strait::analysis {

// Of one GPU's counter, such as "device_power". Null if that was not sampled.
inline const Readings* find_readings(const trace::Recording& recording, const GpuProfile& profile,
                                     int64_t gpu, std::string_view key) {
  for (const auto& [track, readings] : profile.counters) {
    const trace::Counter counter = readings.counter->counter.value_or(trace::Counter{});
    if (counter.gpu == gpu && recording.strings[counter.key] == key) return &readings;
  }
  return nullptr;
}

}  // namespace strait::analysis
