#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>

#include "recording/interpose/binder.h"
#include "recording/probes/telemetry/amd_smi_abi.h"
#include "recording/probes/telemetry/monitor.h"

namespace strait::telemetry {
namespace {

using amd_smi::Handle;
using amd_smi::Metrics;
using amd_smi::Status;
using amd_smi::WithRoom;

struct {
  STRAIT_AMD_SMI_NEEDED(STRAIT_DECLARE)
  STRAIT_AMD_SMI_OPTIONAL(STRAIT_DECLARE)
  STRAIT_AMD_SMI_SINCE_ROCM_6_4(STRAIT_DECLARE)
} api;

struct Device {
  Handle handle;
  bool lacks_metrics;
  bool are_fresh;  // false when the latest query for them failed
  Metrics metrics;
  Metrics earlier;
};

constinit std::array<Device, gpu::kMostGpus> devices{};

template <class Function, class... Arguments>
Reading::Outcome ask(Function* function, Handle device, Arguments... arguments) {
  if (function == nullptr) return Reading::kUnsupported;
  switch (function(device, arguments...)) {
    case Status::kSuccess: return Reading::kValue;
    case Status::kNotSupported:
    case Status::kNoPermission:
    case Status::kNotImplemented: return Reading::kUnsupported;
  }
  return Reading::kFailed;
}

gpu::Identity identify(Handle device) {
  gpu::Identity gpu{};
  WithRoom<amd_smi::AsicInfo> asic{};
  if (ask(api.amdsmi_get_gpu_asic_info, device, &asic) == Reading::kValue) {
    std::copy_n(asic.market_name.begin(), std::min(asic.market_name.size(), gpu.model.size() - 1),
                gpu.model.begin());
  }
  constexpr std::string_view kPrefix = "GPU-";
  WithRoom<amd_smi::EnumerationInfo> ids{};
  if (ask(api.amdsmi_get_gpu_enumeration_info, device, &ids) == Reading::kValue &&
      std::string_view(ids.hip_uuid.data()).starts_with(kPrefix)) {
    gpu.uuid = gpu::amd_uuid(std::strtoull(&ids.hip_uuid[kPrefix.size()], nullptr, 16));
  }
  uint64_t address = 0;
  if (ask(api.amdsmi_get_gpu_bdf_id, device, &address) == Reading::kValue) {
    gpu.pci_address = gpu::pci_address(address >> 32U, address);
  }
  return gpu;
}

// A socket has a processor for each partition of its GPU.
void list_processors(Handle socket, gpu::Inventory& gpus) {
  std::array<Handle, gpu::kMostGpus> processors{};
  auto count = static_cast<uint32_t>(processors.size() - gpus.size);
  if (count == 0 || api.amdsmi_get_processor_handles(socket, &count, processors.data()) != Status::kSuccess) {
    return;
  }
  for (Handle processor :
       std::span(processors).first(std::min<size_t>(count, processors.size() - gpus.size))) {
    devices[gpus.size].handle = processor;
    gpus.gpus[gpus.size++] = identify(processor);
  }
}

bool open(const void* library, gpu::Inventory& gpus, Failure& failure) {
  interpose::Binder binder{library};
  STRAIT_AMD_SMI_NEEDED(STRAIT_REQUIRE)
  if (binder.missing != nullptr) return fail(failure, "is too old: it lacks %s", binder.missing);
  STRAIT_AMD_SMI_OPTIONAL(STRAIT_BIND)
  STRAIT_AMD_SMI_SINCE_ROCM_6_4(STRAIT_BIND)
  std::array<Handle, gpu::kMostGpus> sockets{};
  auto count = static_cast<uint32_t>(sockets.size());
  Status status = api.amdsmi_init(amd_smi::kOnlyGpus);
  if (status == Status::kSuccess) status = api.amdsmi_get_socket_handles(&count, sockets.data());
  if (status != Status::kSuccess) {
    const char* text = "an unknown error";
    api.amdsmi_status_code_to_string(status, &text);
    return fail(failure, "did not start (%s)", text);
  }
  for (Handle socket : std::span(sockets).first(std::min<size_t>(count, sockets.size()))) {
    list_processors(socket, gpus);
  }
  return true;
}

void refresh(size_t position) {
  Device& device = devices[position];
  // It stays set if the query throws.
  if (std::exchange(device.lacks_metrics, true)) return;
  WithRoom<Metrics> table{};
  const Reading::Outcome outcome = ask(api.amdsmi_get_gpu_metrics_info, device.handle, &table);
  device.lacks_metrics = outcome == Reading::kUnsupported;
  device.are_fresh = outcome == Reading::kValue;
  if (!device.are_fresh) return;
  device.earlier = device.metrics;
  device.metrics = static_cast<const Metrics&>(table);
}

// The first of the fields that the GPU has.
Reading first_of(std::initializer_list<uint16_t> fields, int64_t scale) {
  for (const uint16_t field : fields) {
    if (field != UINT16_MAX) return {Reading::kValue, field * scale};
  }
  return {};
}

Reading bytes_of_links(std::span<const uint64_t> links_kib) {
  Reading sum;
  for (const uint64_t kib : links_kib) {
    if (kib != UINT64_MAX) sum = {Reading::kValue, sum.value + static_cast<int64_t>(kib * 1024)};
  }
  return sum;
}

Reading throttled_share(const Device& device, uint64_t Metrics::*throttled) {
  const Metrics& now = device.metrics;
  const Metrics& then = device.earlier;
  if (now.cycles == 0 || now.cycles == UINT64_MAX || now.*throttled == UINT64_MAX) return {};
  if (then.cycles == 0 || now.cycles <= then.cycles || now.*throttled < then.*throttled) {
    return {Reading::kFailed};
  }
  const uint64_t percent = (now.*throttled - then.*throttled) * 100 / (now.cycles - then.cycles);
  return {Reading::kValue, static_cast<int64_t>(std::min<uint64_t>(percent, 100))};
}

Reading read(size_t position, Metric metric) {
  const Device& device = devices[position];
  if (metric == Metric::kUsedBytes) {
    uint64_t bytes = 0;
    const Reading::Outcome outcome =
        ask(api.amdsmi_get_gpu_memory_usage, device.handle, amd_smi::kVideoMemory, &bytes);
    return {outcome, static_cast<int64_t>(bytes)};
  }
  if (device.lacks_metrics) return {};
  if (!device.are_fresh) return {Reading::kFailed};
  const Metrics& table = device.metrics;
  switch (metric) {
    case Metric::kBusyPercent: return first_of({table.busy_percent}, 1);
    case Metric::kMillidegrees: return first_of({table.hotspot_degrees, table.edge_degrees}, 1000);
    case Metric::kMilliwatts: return first_of({table.current_watts, table.average_watts}, 1000);
    case Metric::kMegahertz: return first_of({table.megahertz, table.first_die_megahertz}, 1);
    case Metric::kPowerThrottle: return throttled_share(device, &Metrics::power_limit_cycles);
    case Metric::kThermalThrottle: return throttled_share(device, &Metrics::thermal_limit_cycles);
    case Metric::kLinkReceivedBytes: return bytes_of_links(table.xgmi_read_kib);
    case Metric::kLinkSentBytes: return bytes_of_links(table.xgmi_written_kib);
    case Metric::kPcieLanes: return first_of({table.pcie_lanes}, 1);
    case Metric::kPcieMegatransfers: return first_of({table.pcie_tenths_of_gigatransfers}, 100);
    case Metric::kUsedBytes: break;
  }
  return {};
}

}  // namespace

constinit const Monitor kAmdSmi{"AMD SMI", "AMD", 0, false, open, read, refresh};

}  // namespace strait::telemetry
