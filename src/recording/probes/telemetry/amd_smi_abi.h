// The part of AMD SMI that Strait uses, from ROCm 6.0 on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace strait::telemetry::amd_smi {

enum class Status : uint32_t { kSuccess = 0, kNotSupported = 2, kNotImplemented = 3, kNoPermission = 10 };

using Handle = void*;

inline constexpr int kOldestSoname = 24;
inline constexpr int kNewestSoname = 32;

inline constexpr uint64_t kOnlyGpus = 2;
inline constexpr uint32_t kVideoMemory = 0;

// Its structs grow at their ends with each version, and the library fills all of its own.
template <class Start>
struct WithRoom : Start {
  std::array<std::byte, 16384> room;
};

struct AsicInfo {
  std::array<char, 64> market_name;
};

struct EnumerationInfo {
  std::array<uint32_t, 4> numbers;
  std::array<char, 32> hip_uuid;  // "GPU-" and the unique id
};

// The firmware's table, which every version lays out alike, unlike the structs of the single queries. A field
// that the GPU lacks is all ones.
struct Metrics {
  uint32_t header;
  uint16_t edge_degrees;
  uint16_t hotspot_degrees;
  std::array<char, 8> unused_8;
  uint16_t busy_percent;
  std::array<char, 4> unused_18;
  uint16_t average_watts;
  std::array<char, 30> unused_24;
  uint16_t megahertz;
  std::array<char, 18> unused_56;
  uint16_t pcie_lanes;
  uint16_t pcie_tenths_of_gigatransfers;
  std::array<char, 42> unused_78;
  uint16_t current_watts;
  std::array<char, 62> unused_122;
  std::array<uint64_t, 8> xgmi_read_kib;
  std::array<uint64_t, 8> xgmi_written_kib;
  uint16_t first_die_megahertz;
  std::array<char, 110> unused_314;
  // From ROCm 6.3 and MI300 on: the firmware's cycles so far, and those in which it held the clock down.
  uint64_t cycles;
  uint64_t processor_hot_cycles;
  uint64_t power_limit_cycles;
  uint64_t thermal_limit_cycles;
};

}  // namespace strait::telemetry::amd_smi

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_AMD_SMI_NEEDED(X)                                                  \
  X(amdsmi_init, amd_smi::Status(uint64_t))                                       \
  X(amdsmi_status_code_to_string, amd_smi::Status(amd_smi::Status, const char**)) \
  X(amdsmi_get_socket_handles, amd_smi::Status(uint32_t*, amd_smi::Handle*))      \
  X(amdsmi_get_processor_handles, amd_smi::Status(amd_smi::Handle, uint32_t*, amd_smi::Handle*))
#define STRAIT_AMD_SMI_OPTIONAL(X)                                        \
  X(amdsmi_get_gpu_bdf_id, amd_smi::Status(amd_smi::Handle, uint64_t*))   \
  X(amdsmi_get_gpu_asic_info, amd_smi::Status(amd_smi::Handle, void*))    \
  X(amdsmi_get_gpu_metrics_info, amd_smi::Status(amd_smi::Handle, void*)) \
  X(amdsmi_get_gpu_memory_usage, amd_smi::Status(amd_smi::Handle, uint32_t, uint64_t*))
#define STRAIT_AMD_SMI_SINCE_ROCM_6_4(X) \
  X(amdsmi_get_gpu_enumeration_info, amd_smi::Status(amd_smi::Handle, void*))
// NOLINTEND(bugprone-macro-parentheses)
