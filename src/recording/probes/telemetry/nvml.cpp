#include <dlfcn.h>

#include <algorithm>

#include "recording/interpose/binder.h"
#include "recording/probes/telemetry/monitor.h"
#include "recording/probes/telemetry/nvml_abi.h"

namespace strait::telemetry {
namespace {

using nvml::Result;

struct {
  STRAIT_NVML_NEEDED(STRAIT_DECLARE)
  STRAIT_NVML_OPTIONAL(STRAIT_DECLARE)
} api;

std::array<nvml::Device, gpu::kMostGpus> handles;  // null for a GPU that is denied to the process

Reading::Outcome outcome_of(Result result) {
  switch (result) {
    case Result::kSuccess: return Reading::kValue;
    case Result::kNotSupported:
    case Result::kNoPermission:
    case Result::kFunctionNotFound: return Reading::kUnsupported;
  }
  return Reading::kFailed;
}

template <class Function, class... Arguments>
Reading::Outcome ask(Function* function, nvml::Device device, Arguments... arguments) {
  if (function == nullptr || device == nullptr) return Reading::kUnsupported;
  return outcome_of(function(device, arguments...));
}

// An address inside the library, or null.
void* find_library() {
  if (void* loaded = interpose::find_in_loaded("libnvidia-ml.so", "nvmlShutdown")) return loaded;
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return library != nullptr ? dlsym(library, "nvmlShutdown") : nullptr;
}

gpu::Identity identify(nvml::Device device) {
  gpu::Identity gpu{};
  ask(api.nvmlDeviceGetName, device, gpu.model.data(), static_cast<uint32_t>(gpu.model.size() - 1));
  ask(api.nvmlDeviceGetUUID, device, gpu.uuid.data(), static_cast<uint32_t>(gpu.uuid.size() - 1));
  nvml::PciInfo pci{};
  if (ask(api.nvmlDeviceGetPciInfo_v3, device, &pci) == Reading::kValue) {
    gpu.pci_address = gpu::pci_address(pci.domain, pci.bus << 8U | pci.device << 3U);
  }
  return gpu;
}

bool open(const void* library, gpu::Inventory& gpus, Failure& failure) {
  interpose::Binder binder{library};
  STRAIT_NVML_NEEDED(STRAIT_REQUIRE)
  if (binder.missing != nullptr) return fail(failure, "is too old: it lacks %s", binder.missing);
  STRAIT_NVML_OPTIONAL(STRAIT_BIND)
  uint32_t count = 0;
  Result result = api.nvmlInit_v2();
  if (result == Result::kSuccess) result = api.nvmlDeviceGetCount_v2(&count);
  if (result != Result::kSuccess) return fail(failure, "did not start (%s)", api.nvmlErrorString(result));
  gpus.size = std::min<size_t>(count, gpu::kMostGpus);
  for (uint32_t i = 0; i < gpus.size; ++i) {
    if (api.nvmlDeviceGetHandleByIndex_v2(i, &handles[i]) != Result::kSuccess) handles[i] = nullptr;
    gpus.gpus[i] = identify(handles[i]);
  }
  return true;
}

Reading read_throttle(nvml::Device device, uint64_t wanted) {
  uint64_t reasons = 0;
  return {ask(api.nvmlDeviceGetCurrentClocksThrottleReasons, device, &reasons),
          (reasons & wanted) != 0 ? 100 : 0};
}

Reading read_links(nvml::Device device, uint32_t field) {
  nvml::FieldValue kib{.field = field, .scope = nvml::kAllLinks};
  const Reading::Outcome outcome = ask(api.nvmlDeviceGetFieldValues, device, 1, &kib);
  return {outcome == Reading::kValue ? outcome_of(kib.result) : outcome,
          static_cast<int64_t>(kib.value * 1024)};
}

Reading read(size_t position, Metric metric) {
  nvml::Device device = handles[position];
  nvml::Utilisation use{};
  nvml::Memory memory;
  uint32_t number = 0;
  // A braced list is evaluated in order.
  switch (metric) {
    case Metric::kBusyPercent: return {ask(api.nvmlDeviceGetUtilizationRates, device, &use), use.gpu_percent};
    case Metric::kMillidegrees:
      return {ask(api.nvmlDeviceGetTemperature, device, nvml::kDieSensor, &number), int64_t{number} * 1000};
    case Metric::kMilliwatts: return {ask(api.nvmlDeviceGetPowerUsage, device, &number), number};
    case Metric::kMegahertz:
      return {ask(api.nvmlDeviceGetClockInfo, device, nvml::kMultiprocessorClock, &number), number};
    case Metric::kPowerThrottle: return read_throttle(device, nvml::kPowerReasons);
    case Metric::kThermalThrottle: return read_throttle(device, nvml::kThermalReasons);
    case Metric::kLinkReceivedBytes: return read_links(device, nvml::kNvlinkReceivedKib);
    case Metric::kLinkSentBytes: return read_links(device, nvml::kNvlinkSentKib);
    case Metric::kPcieLanes: return {ask(api.nvmlDeviceGetCurrPcieLinkWidth, device, &number), number};
    case Metric::kPcieMegatransfers: return {ask(api.nvmlDeviceGetPcieSpeed, device, &number), number};
    case Metric::kUsedBytes:
      return {ask(api.nvmlDeviceGetMemoryInfo_v2, device, &memory), static_cast<int64_t>(memory.used_bytes)};
  }
  return {};
}

}  // namespace

// Its values change no more often than 20 times a second.
constinit const Monitor kNvml{"NVML", "NVIDIA", 50'000'000, true, open, read};

Library find_nvidia_library(Failure& failure) {
  const void* library = find_library();
  if (library == nullptr) fail(failure, "was not found (libnvidia-ml.so.1 comes with NVIDIA's driver)");
  return {&kNvml, library};
}

}  // namespace strait::telemetry
