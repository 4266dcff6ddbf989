#include <algorithm>

#include "recording/interpose/binder.h"
#include "recording/probes/telemetry/monitor.h"
#include "recording/probes/telemetry/smi_abi.h"

namespace strait::telemetry {
namespace {

using smi::Status;

struct {
  STRAIT_SMI_NEEDED(STRAIT_DECLARE)
  STRAIT_SMI_OPTIONAL(STRAIT_DECLARE)
  STRAIT_SMI_SINCE_ROCM_6(STRAIT_DECLARE)
  STRAIT_SMI_BY_VERSION(STRAIT_DECLARE)
} api;

template <class Function, class... Arguments>
Reading::Outcome ask(Function* function, size_t position, Arguments... arguments) {
  if (function == nullptr) return Reading::kUnsupported;
  switch (function(static_cast<uint32_t>(position), arguments...)) {
    case Status::kSuccess: return Reading::kValue;
    case Status::kNotSupported:
    case Status::kNoPermission:
    case Status::kNotImplemented: return Reading::kUnsupported;
  }
  return Reading::kFailed;
}

gpu::Identity identify(size_t position) {
  gpu::Identity gpu{};
  ask(api.rsmi_dev_name_get, position, gpu.model.data(), gpu.model.size() - 1);
  uint64_t id = 0;
  if (ask(api.rsmi_dev_unique_id_get, position, &id) == Reading::kValue) gpu.uuid = gpu::amd_uuid(id);
  if (ask(api.rsmi_dev_pci_id_get, position, &id) == Reading::kValue) {
    gpu.pci_address = gpu::pci_address(id >> 32U, id);
  }
  return gpu;
}

bool open(const void* library, gpu::Inventory& gpus, Failure& failure) {
  interpose::Binder binder{library};
  STRAIT_SMI_NEEDED(STRAIT_REQUIRE)
  if (binder.missing != nullptr) return fail(failure, "is too old: it lacks %s", binder.missing);
  STRAIT_SMI_OPTIONAL(STRAIT_BIND)
  STRAIT_SMI_SINCE_ROCM_6(STRAIT_BIND)
  STRAIT_SMI_BY_VERSION(STRAIT_BIND)
  uint32_t count = 0;
  Status status = api.rsmi_init(0);
  if (status == Status::kSuccess) status = api.rsmi_num_monitor_devices(&count);
  if (status != Status::kSuccess) {
    const char* text = "an unknown error";
    api.rsmi_status_string(status, &text);
    return fail(failure, "did not start (%s)", text);
  }
  gpus.size = std::min<size_t>(count, gpu::kMostGpus);
  for (size_t i = 0; i < gpus.size; ++i) gpus.gpus[i] = identify(i);
  return true;
}

// Some GPUs have only one of the two sensors.
Reading read_temperature(size_t position) {
  Reading reading;
  for (const uint32_t sensor : {smi::kJunctionSensor, smi::kEdgeSensor}) {
    reading.outcome =
        ask(api.rsmi_dev_temp_metric_get, position, sensor, smi::kCurrentTemperature, &reading.value);
    if (reading.outcome != Reading::kUnsupported) break;
  }
  return reading;
}

// MI300 has no average.
Reading read_power(size_t position) {
  uint64_t microwatts = 0;
  uint32_t kind = 0;
  Reading::Outcome outcome = ask(api.rsmi_dev_power_get, position, &microwatts, &kind);
  if (outcome == Reading::kUnsupported) outcome = ask(api.rsmi_dev_power_ave_get, position, 0U, &microwatts);
  return {outcome, static_cast<int64_t>(microwatts / 1000)};
}

template <class Frequencies>
Reading read_clock(size_t position) {
  // The library clears all of its own struct, which may be the larger one.
  std::array<Frequencies, 2> room{};
  const Reading::Outcome outcome =
      ask(api.rsmi_dev_gpu_clk_freq_get, position, smi::kGraphicsClock, room.data());
  const Frequencies& list = room[0];
  if (list.current >= list.hertz.size()) return {Reading::kFailed};
  return {outcome, static_cast<int64_t>(list.hertz[list.current] / 1'000'000)};
}

Reading read(size_t position, Metric metric) {
  uint32_t percent = 0;
  uint64_t bytes = 0;
  // A braced list is evaluated in order.
  switch (metric) {
    case Metric::kBusyPercent: return {ask(api.rsmi_dev_busy_percent_get, position, &percent), percent};
    case Metric::kMillidegrees: return read_temperature(position);
    case Metric::kMilliwatts: return read_power(position);
    case Metric::kMegahertz:
      return api.rsmi_dev_power_get != nullptr ? read_clock<smi::Frequencies>(position)
                                               : read_clock<smi::FrequenciesOfRocm5>(position);
    case Metric::kPowerThrottle:
    case Metric::kThermalThrottle:
    case Metric::kLinkReceivedBytes:
    case Metric::kLinkSentBytes:
    case Metric::kPcieLanes:
    case Metric::kPcieMegatransfers: break;
    case Metric::kUsedBytes:
      return {ask(api.rsmi_dev_memory_usage_get, position, smi::kVideoMemory, &bytes),
              static_cast<int64_t>(bytes)};
  }
  return {};
}

}  // namespace

constinit const Monitor kRocmSmi{"ROCm SMI", "AMD", 0, false, open, read};

}  // namespace strait::telemetry
