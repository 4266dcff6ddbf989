// The part of NVML that Strait uses.
#pragma once

#include <cstdint>

namespace strait::telemetry::nvml {

enum class Result : uint32_t { kSuccess = 0, kNotSupported = 3, kNoPermission = 4, kFunctionNotFound = 13 };

using Device = void*;

inline constexpr uint32_t kDieSensor = 0;
inline constexpr uint32_t kMultiprocessorClock = 1;
// Sets of the reasons for a lower clock. The hardware's slowdown (8) comes with one of these.
inline constexpr uint64_t kPowerReasons = 0x84;
inline constexpr uint64_t kThermalReasons = 0x60;

inline constexpr uint32_t kNvlinkSentKib = 138;
inline constexpr uint32_t kNvlinkReceivedKib = 139;
inline constexpr uint32_t kAllLinks = UINT32_MAX;

struct FieldValue {
  uint32_t field = 0;
  uint32_t scope = 0;
  char unused_8[20] = {};
  Result result = Result::kSuccess;
  uint64_t value = 0;
};

struct PciInfo {
  char unused_0[16];
  uint32_t domain;
  uint32_t bus;
  uint32_t device;
  char unused_28[40];
};

struct Utilisation {
  uint32_t gpu_percent;
  uint32_t memory_percent;
};

struct Memory {
  uint32_t version = sizeof(Memory) | 2U << 24U;
  uint64_t total_bytes = 0;
  uint64_t reserved_bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t used_bytes = 0;
};

}  // namespace strait::telemetry::nvml

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_NVML_NEEDED(X)                       \
  X(nvmlInit_v2, nvml::Result())                    \
  X(nvmlErrorString, const char*(nvml::Result))     \
  X(nvmlDeviceGetCount_v2, nvml::Result(uint32_t*)) \
  X(nvmlDeviceGetHandleByIndex_v2, nvml::Result(uint32_t, nvml::Device*))
#define STRAIT_NVML_OPTIONAL(X)                                                       \
  X(nvmlDeviceGetName, nvml::Result(nvml::Device, char*, uint32_t))                   \
  X(nvmlDeviceGetUUID, nvml::Result(nvml::Device, char*, uint32_t))                   \
  X(nvmlDeviceGetPciInfo_v3, nvml::Result(nvml::Device, nvml::PciInfo*))              \
  X(nvmlDeviceGetUtilizationRates, nvml::Result(nvml::Device, nvml::Utilisation*))    \
  X(nvmlDeviceGetTemperature, nvml::Result(nvml::Device, uint32_t, uint32_t*))        \
  X(nvmlDeviceGetPowerUsage, nvml::Result(nvml::Device, uint32_t*))                   \
  X(nvmlDeviceGetClockInfo, nvml::Result(nvml::Device, uint32_t, uint32_t*))          \
  X(nvmlDeviceGetCurrentClocksThrottleReasons, nvml::Result(nvml::Device, uint64_t*)) \
  X(nvmlDeviceGetFieldValues, nvml::Result(nvml::Device, int, nvml::FieldValue*))     \
  X(nvmlDeviceGetCurrPcieLinkWidth, nvml::Result(nvml::Device, uint32_t*))            \
  X(nvmlDeviceGetPcieSpeed, nvml::Result(nvml::Device, uint32_t*))                    \
  X(nvmlDeviceGetMemoryInfo_v2, nvml::Result(nvml::Device, nvml::Memory*))
// NOLINTEND(bugprone-macro-parentheses)
