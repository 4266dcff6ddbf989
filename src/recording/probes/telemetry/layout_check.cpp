#include <cstddef>
#include <type_traits>

#include "recording/probes/telemetry/amd_smi_abi.h"
#include "recording/probes/telemetry/nvml_abi.h"
#include "recording/probes/telemetry/smi_abi.h"

#if __has_include(<nvml.h>)
#include <nvml.h>
#endif
#if __has_include(<rocm_smi/rocm_smi.h>)
#include <rocm_smi/rocm_smi.h>
#define STRAIT_HAS_SMI_HEADER
#endif
#if __has_include(<amd_smi/amdsmi.h>)
#include <amd_smi/amdsmi.h>
#endif

// Only the types of the deprecated functions are used here.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace strait::telemetry {
namespace {

// Its size, and the size of what it points to. A handle of ours is a pointer to void.
template <class Ours, class Real>
constexpr bool is_passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Real> && !std::is_same_v<Ours, void*>) {
    return is_passed_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Real>>();
  } else {
    return std::is_pointer_v<Ours> == std::is_pointer_v<Real> && sizeof(Ours[1]) == sizeof(Real[1]);
  }
}

template <class Ours, class Real>
constexpr bool kIsCalledAlike = false;
template <class OurResult, class... Ours, class RealResult, class... Real>
constexpr bool kIsCalledAlike<OurResult(Ours...), RealResult(Real...)> =
    is_passed_alike<OurResult, RealResult>() && (is_passed_alike<Ours, Real>() && ...);

#define STRAIT_CHECK(name, ...) static_assert(kIsCalledAlike<__VA_ARGS__, decltype(::name)>, #name);

template <class Ours, class Real>
constexpr bool equal(Ours ours, Real real) {
  return static_cast<int64_t>(ours) == static_cast<int64_t>(real);
}

// It came with CUDA 11.6.
#ifdef nvmlMemory_v2
STRAIT_NVML_NEEDED(STRAIT_CHECK)
STRAIT_NVML_OPTIONAL(STRAIT_CHECK)
static_assert(offsetof(nvml::PciInfo, domain) == offsetof(nvmlPciInfo_t, domain));
static_assert(offsetof(nvml::PciInfo, bus) == offsetof(nvmlPciInfo_t, bus));
static_assert(offsetof(nvml::PciInfo, device) == offsetof(nvmlPciInfo_t, device));
static_assert(offsetof(nvml::Utilisation, gpu_percent) == offsetof(nvmlUtilization_t, gpu));
static_assert(offsetof(nvml::Memory, used_bytes) == offsetof(nvmlMemory_v2_t, used));
static_assert(offsetof(nvml::FieldValue, scope) == offsetof(nvmlFieldValue_t, scopeId));
static_assert(offsetof(nvml::FieldValue, result) == offsetof(nvmlFieldValue_t, nvmlReturn));
static_assert(offsetof(nvml::FieldValue, value) == offsetof(nvmlFieldValue_t, value));
static_assert(equal(nvml::kNvlinkSentKib, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX));
static_assert(equal(nvml::kNvlinkReceivedKib, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX));
static_assert(nvml::Memory{}.version == nvmlMemory_v2);
static_assert(equal(nvml::kDieSensor, NVML_TEMPERATURE_GPU));
static_assert(equal(nvml::kMultiprocessorClock, NVML_CLOCK_SM));
static_assert(nvml::kPowerReasons ==
              (nvmlClocksThrottleReasonSwPowerCap | nvmlClocksThrottleReasonHwPowerBrakeSlowdown));
static_assert(nvml::kThermalReasons ==
              (nvmlClocksThrottleReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown));
static_assert(equal(nvml::Result::kSuccess, NVML_SUCCESS));
static_assert(equal(nvml::Result::kNotSupported, NVML_ERROR_NOT_SUPPORTED));
static_assert(equal(nvml::Result::kNoPermission, NVML_ERROR_NO_PERMISSION));
static_assert(equal(nvml::Result::kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND));
#endif

#ifdef STRAIT_HAS_SMI_HEADER
STRAIT_SMI_NEEDED(STRAIT_CHECK)
STRAIT_SMI_OPTIONAL(STRAIT_CHECK)
static_assert(equal(smi::kEdgeSensor, RSMI_TEMP_TYPE_EDGE));
static_assert(equal(smi::kJunctionSensor, RSMI_TEMP_TYPE_JUNCTION));
static_assert(equal(smi::kCurrentTemperature, RSMI_TEMP_CURRENT));
static_assert(equal(smi::kVideoMemory, RSMI_MEM_TYPE_VRAM));
static_assert(equal(smi::kGraphicsClock, RSMI_CLK_TYPE_SYS));
using SmiFrequencies =
    std::conditional_t<RSMI_MAX_NUM_FREQUENCIES == 32, smi::FrequenciesOfRocm5, smi::Frequencies>;
static_assert(sizeof(SmiFrequencies) == sizeof(rsmi_frequencies_t));
static_assert(offsetof(SmiFrequencies, current) == offsetof(rsmi_frequencies_t, current));
static_assert(equal(smi::Status::kSuccess, RSMI_STATUS_SUCCESS));
static_assert(equal(smi::Status::kNotSupported, RSMI_STATUS_NOT_SUPPORTED));
static_assert(equal(smi::Status::kNoPermission, RSMI_STATUS_PERMISSION));
static_assert(equal(smi::Status::kNotImplemented, RSMI_STATUS_NOT_YET_IMPLEMENTED));
#endif

// It came with ROCm 6.3.
#ifdef AMDSMI_MAX_NUM_XCP
STRAIT_AMD_SMI_NEEDED(STRAIT_CHECK)
STRAIT_AMD_SMI_OPTIONAL(STRAIT_CHECK)
#define STRAIT_SAME(ours, theirs) \
  static_assert(offsetof(amd_smi::Metrics, ours) == offsetof(amdsmi_gpu_metrics_t, theirs))
STRAIT_SAME(edge_degrees, temperature_edge);
STRAIT_SAME(hotspot_degrees, temperature_hotspot);
STRAIT_SAME(busy_percent, average_gfx_activity);
STRAIT_SAME(average_watts, average_socket_power);
STRAIT_SAME(megahertz, current_gfxclk);
STRAIT_SAME(pcie_lanes, pcie_link_width);
STRAIT_SAME(pcie_tenths_of_gigatransfers, pcie_link_speed);
STRAIT_SAME(current_watts, current_socket_power);
STRAIT_SAME(xgmi_read_kib, xgmi_read_data_acc);
STRAIT_SAME(xgmi_written_kib, xgmi_write_data_acc);
STRAIT_SAME(first_die_megahertz, current_gfxclks);
STRAIT_SAME(cycles, accumulation_counter);
STRAIT_SAME(power_limit_cycles, ppt_residency_acc);
STRAIT_SAME(thermal_limit_cycles, socket_thm_residency_acc);
static_assert(sizeof(amd_smi::WithRoom<amd_smi::Metrics>) >= sizeof(amdsmi_gpu_metrics_t));
static_assert(offsetof(amdsmi_asic_info_t, market_name) == 0);
static_assert(equal(amd_smi::kOnlyGpus, AMDSMI_INIT_AMD_GPUS));
static_assert(equal(amd_smi::kVideoMemory, AMDSMI_MEM_TYPE_VRAM));
static_assert(equal(amd_smi::Status::kNotSupported, AMDSMI_STATUS_NOT_SUPPORTED));
static_assert(equal(amd_smi::Status::kNotImplemented, AMDSMI_STATUS_NOT_YET_IMPLEMENTED));
static_assert(equal(amd_smi::Status::kNoPermission, AMDSMI_STATUS_NO_PERM));
#endif

}  // namespace
}  // namespace strait::telemetry
