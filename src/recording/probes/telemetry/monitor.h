// NVML and ROCm SMI behind one interface. Each lists the node's GPUs, whatever the process's masks.
#pragma once

#include <array>
#include <cstdint>

#include "recording/probes/gpu/identity.h"

namespace strait::telemetry {

// The last two are 100 while the GPU lowers its clock for that reason, and otherwise 0.
enum class Metric : uint8_t {
  kBusyPercent,
  kMillidegrees,
  kMilliwatts,
  kUsedBytes,
  kMegahertz,
  kPowerThrottle,
  kThermalThrottle
};

struct Reading {
  enum Outcome : uint8_t { kValue, kFailed, kUnsupported } outcome = kUnsupported;
  int64_t value = 0;
};

// It completes a sentence that starts with the library's name.
using Failure = std::array<char, 256>;

struct Monitor {
  const char* name;
  const char* vendor;
  int64_t shortest_period_ns;
  // The program's own copy of a C++ library may have been destroyed by then.
  bool can_start_at_exit;
  bool (*open)(gpu::Inventory& gpus, Failure& failure);
  // `position` is in the list that `open` made.
  Reading (*read)(size_t position, Metric metric);
};

extern const Monitor kNvml;
extern const Monitor kRocmSmi;

inline const Monitor& monitor_of(gpu::Vendor vendor) {
  return vendor == gpu::Vendor::kAmd ? kRocmSmi : kNvml;
}

// Starts the library in the background if this is the first call, and waits until `most_ns` after that start.
// Null when it failed or is not ready. It tells the user nothing.
const gpu::Inventory* await_monitor(gpu::Vendor vendor, int64_t most_ns);
// Null unless it has failed.
const char* monitor_failure(gpu::Vendor vendor);

// For the two monitors. Returns false.
[[gnu::format(printf, 2, 3)]] bool fail(Failure& failure, const char* message, ...);

}  // namespace strait::telemetry
