// The part of ROCm SMI that Strait uses. Only the list of frequencies differs between versions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace strait::telemetry::smi {

enum class Status : uint32_t { kSuccess = 0, kNotSupported = 2, kNoPermission = 4, kNotImplemented = 9 };

inline constexpr uint32_t kEdgeSensor = 0;
inline constexpr uint32_t kJunctionSensor = 1;
inline constexpr uint32_t kCurrentTemperature = 0;
inline constexpr uint32_t kVideoMemory = 0;
inline constexpr uint32_t kGraphicsClock = 0;

struct FrequenciesOfRocm5 {
  uint32_t count;
  uint32_t current;
  std::array<uint64_t, 32> hertz;
};

struct Frequencies {
  bool has_deep_sleep;
  uint32_t count;
  uint32_t current;
  std::array<uint64_t, 33> hertz;
};

}  // namespace strait::telemetry::smi

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_SMI_NEEDED(X)                                    \
  X(rsmi_init, smi::Status(uint64_t))                           \
  X(rsmi_status_string, smi::Status(smi::Status, const char**)) \
  X(rsmi_num_monitor_devices, smi::Status(uint32_t*))
#define STRAIT_SMI_OPTIONAL(X)                                                     \
  X(rsmi_dev_name_get, smi::Status(uint32_t, char*, size_t))                       \
  X(rsmi_dev_unique_id_get, smi::Status(uint32_t, uint64_t*))                      \
  X(rsmi_dev_pci_id_get, smi::Status(uint32_t, uint64_t*))                         \
  X(rsmi_dev_busy_percent_get, smi::Status(uint32_t, uint32_t*))                   \
  X(rsmi_dev_temp_metric_get, smi::Status(uint32_t, uint32_t, uint32_t, int64_t*)) \
  X(rsmi_dev_power_ave_get, smi::Status(uint32_t, uint32_t, uint64_t*))            \
  X(rsmi_dev_memory_usage_get, smi::Status(uint32_t, uint32_t, uint64_t*))
#define STRAIT_SMI_SINCE_ROCM_6(X) X(rsmi_dev_power_get, smi::Status(uint32_t, uint64_t*, uint32_t*))
#define STRAIT_SMI_BY_VERSION(X) X(rsmi_dev_gpu_clk_freq_get, smi::Status(uint32_t, uint32_t, void*))
// NOLINTEND(bugprone-macro-parentheses)
