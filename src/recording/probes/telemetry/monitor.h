// NVML, AMD SMI and ROCm SMI behind one interface. Each lists the node's GPUs, whatever the process's masks.
#pragma once

#include <array>
#include <cstdint>

#include "recording/probes/gpu/identity.h"

namespace strait::telemetry {

// A throttle is the percentage of the time in which the GPU lowers its clock for that reason. NVML tells only
// whether it does so now.
enum class Metric : uint8_t {
  kBusyPercent,
  kMillidegrees,
  kMilliwatts,
  kUsedBytes,
  kMegahertz,
  kPowerThrottle,
  kThermalThrottle,
  kLinkReceivedBytes,  // so far, over xGMI or NVLink
  kLinkSentBytes,
  kPcieLanes,
  kPcieMegatransfers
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
  bool (*open)(const void* library, gpu::Inventory& gpus, Failure& failure);
  // `position` is in the list that `open` made.
  Reading (*read)(size_t position, Metric metric);
  // Before the readings of each sample, for a library that gives many of them in one query.
  void (*refresh)(size_t position) = nullptr;
};

extern const Monitor kNvml;
extern const Monitor kAmdSmi;
extern const Monitor kRocmSmi;

struct Library {
  const Monitor* monitor;
  const void* address;  // inside it; null when there is none, and then the failure says why
};

Library find_nvidia_library(Failure& failure);
Library find_amd_library(Failure& failure);

// Which of AMD's it is, is settled when the library has been found.
const Monitor& monitor_of(gpu::Vendor vendor);

// Starts the library in the background if this is the first call, and waits until `most_ns` after that start.
// Null when it failed or is not ready. It tells the user nothing.
const gpu::Inventory* await_monitor(gpu::Vendor vendor, int64_t most_ns);
// Null unless it has failed.
const char* monitor_failure(gpu::Vendor vendor);

// For the monitors. Returns false.
[[gnu::format(printf, 2, 3)]] bool fail(Failure& failure, const char* message, ...);

}  // namespace strait::telemetry
