#include "recording/probes/gpu/devices.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/inventories.h"
#include "recording/probes/gpu/masks.h"
#include "recording/probes/telemetry/monitor.h"
#include "recording/record/system.h"

namespace strait::gpu {
namespace {

// How long NVML or ROCm SMI may take to start: when the mask's numbers can stand in, and when nothing can.
constexpr int64_t kShortWaitNs = 1'000'000'000;
constexpr int64_t kLongWaitNs = 5'000'000'000;

struct Devices {
  pthread_once_t mapped = PTHREAD_ONCE_INIT;
  VisibleGpus visible{};
  Inventory node{};
};

constinit std::array<Devices, 2> devices;  // by Vendor

void adopt_monitors_list(Vendor vendor, int64_t wait_ns, Inventory& node) {
  if (const Inventory* listed = telemetry::await_monitor(vendor, wait_ns)) node = *listed;
}

void map_amd() {
  const record::Undisturbed undisturbed;
  auto& [mapped, visible, node] = devices[static_cast<size_t>(Vendor::kAmd)];
  list_sdk_agents(node);
  if (!node.has_uuids()) {
    static Inventory kfd;
    list_kfd_nodes(kfd);
    for (size_t i = 0; i < kfd.size; ++i) kfd.gpus[i].model = node.gpus[i].model;
    if (kfd.size != 0) node = kfd;
  }
  if (node.size == 0 && masks_name_uuids(Vendor::kAmd)) adopt_monitors_list(Vendor::kAmd, kLongWaitNs, node);
  visible = apply_masks(Vendor::kAmd, node);
}

// The numbers in CUDA's mask count the fastest GPU first, and the variable may have changed since the driver
// read it. So the mask is only the second choice.
void map_nvidia() {
  const record::Undisturbed undisturbed;
  auto& [mapped, visible, node] = devices[static_cast<size_t>(Vendor::kNvidia)];
  static Inventory by_ordinal;
  list_cuda_devices(by_ordinal);
  const bool needs_uuids = masks_name_uuids(Vendor::kNvidia);
  if (by_ordinal.size != 0 || needs_uuids) {
    adopt_monitors_list(Vendor::kNvidia, needs_uuids ? kLongWaitNs : kShortWaitNs, node);
  }
  visible = apply_masks(Vendor::kNvidia, node);
  for (size_t ordinal = 0; ordinal < by_ordinal.size; ++ordinal) {
    int16_t& index = visible.index_by_ordinal[ordinal];
    if (ordinal == visible.size) {
      index = VisibleGpus::kUnknown;
      ++visible.size;
    }
    if (const auto found = node.find(by_ordinal.gpus[ordinal])) index = static_cast<int16_t>(*found);
  }
  for (size_t ordinal = 0; ordinal < by_ordinal.size; ++ordinal) {
    const int16_t index = visible.index_by_ordinal[ordinal];
    if (index == VisibleGpus::kUnknown) continue;
    node.gpus[index] = by_ordinal.gpus[ordinal];
    node.size = std::max<size_t>(node.size, index + 1);
  }
}

const Devices& devices_of(Vendor vendor) {
  Devices& own = devices[static_cast<size_t>(vendor)];
  pthread_once(&own.mapped, vendor == Vendor::kAmd ? map_amd : map_nvidia);
  return own;
}

struct DeviceQuery {
  const char* name;
  std::atomic<void*> function = nullptr;
  std::atomic<uint64_t> misses = 0;

  // The runtime may be loaded later, but a search is slow, so each miss doubles the wait for the next.
  void* find() {
    if (function != nullptr) return function;
    if (const uint64_t before = misses++; (before & (before - 1)) == 0) {
      function = interpose::find_in_loaded("", name);
    }
    return function;
  }
};

constinit std::array<DeviceQuery, 2> device_queries{{{"cuCtxGetDevice"}, {"hipGetDevice"}}};  // by Vendor

}  // namespace

std::optional<int64_t> index_of_ordinal(Vendor vendor, int64_t ordinal) {
  const VisibleGpus& visible = devices_of(vendor).visible;
  if (static_cast<size_t>(ordinal) >= visible.size) return std::nullopt;
  const int16_t index = visible.index_by_ordinal[ordinal];
  if (index == VisibleGpus::kUnknown) return std::nullopt;
  return index;
}

std::optional<int64_t> index_of_uuid(Vendor vendor, UuidBytes uuid) {
  const Identity wanted{.uuid = uuid_text(vendor, uuid)};
  if (wanted.uuid[0] == '\0') return std::nullopt;
  const Inventory* node = &devices_of(vendor).node;
  if (node->size == 0) node = telemetry::await_monitor(vendor, kShortWaitNs);
  return node != nullptr ? node->find(wanted) : std::nullopt;
}

Identity identity_of(Vendor vendor, int64_t index) {
  const Inventory& node = devices_of(vendor).node;
  return static_cast<size_t>(index) < node.size ? node.gpus[index] : Identity{};
}

std::optional<int64_t> current_ordinal(Vendor vendor) {
  const int saved_errno = errno;
  const OwnCalls own;
  auto* ask = reinterpret_cast<int (*)(int*)>(device_queries[static_cast<size_t>(vendor)].find());
  int ordinal = 0;
  const bool has_device = ask != nullptr && ask(&ordinal) == 0;
  errno = saved_errno;
  return has_device ? std::optional<int64_t>(ordinal) : std::nullopt;
}

}  // namespace strait::gpu
