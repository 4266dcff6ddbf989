#include "recording/probes/gpu/inventories.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/rocm/agents.h"
#include "recording/record/system.h"

namespace strait::gpu {
namespace {

// Of lines such as "simd_count 304".
uint64_t property(const char* lines, std::string_view name) {
  for (const char* line = lines; line != nullptr; line = std::strchr(line, '\n')) {
    if (*line == '\n') ++line;
    if (std::strncmp(line, name.data(), name.size()) == 0 && line[name.size()] == ' ') {
      return std::strtoull(line + name.size(), nullptr, 10);
    }
  }
  return 0;
}

template <class... Arguments>
bool ask_driver(const char* name, Arguments... arguments) {
  void* function = interpose::find_in_loaded("libcuda.so", name);
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

// Of "0000:1B:00.0".
uint64_t parse_pci_address(char* text) {
  std::array<uint64_t, 3> parts{};
  for (uint64_t& part : parts) {
    part = std::strtoull(text, &text, 16);
    if (*text != '\0') ++text;
  }
  return pci_address(parts[0], parts[1] << 8U | parts[2] << 3U);
}

}  // namespace

void list_sdk_agents(Inventory& into) {
  for (const rocm::GpuAgent& agent : rocm::gpu_agents()) {
    const auto index = static_cast<size_t>(agent.index);
    if (index >= kMostGpus) continue;
    into.gpus[index] = {{}, amd_uuid(agent.unique_id), pci_address(agent.pci_domain, agent.pci_location)};
    std::copy(agent.model.begin(), agent.model.end(), into.gpus[index].model.begin());
    into.size = std::max(into.size, index + 1);
  }
}

void list_kfd_nodes(Inventory& into) {
  for (int node = 0; into.size < kMostGpus; ++node) {
    std::array<char, 80> path{};
    std::snprintf(path.data(), path.size(), "/sys/class/kfd/kfd/topology/nodes/%d/properties", node);
    if (access(path.data(), F_OK) != 0) return;
    // A GPU that the process's cgroup denies it cannot be read, and the runtime does not count it either.
    std::array<char, 4096> lines{};
    record::read_small_file(path.data(), lines);
    if (property(lines.data(), "simd_count") == 0) continue;
    into.gpus[into.size++] = {
        {},
        amd_uuid(property(lines.data(), "unique_id")),
        pci_address(property(lines.data(), "domain"), property(lines.data(), "location_id"))};
  }
}

void list_cuda_devices(Inventory& into) {
  const OwnCalls own;
  int count = 0;
  if (!ask_driver("cuDeviceGetCount", &count)) return;
  for (int ordinal = 0; ordinal < count && into.size < kMostGpus; ++ordinal) {
    int device = 0;
    if (!ask_driver("cuDeviceGet", &device, ordinal)) return;
    Identity& gpu = into.gpus[into.size++];
    ask_driver("cuDeviceGetName", gpu.model.data(), static_cast<int>(gpu.model.size() - 1), device);
    std::array<char, 16> uuid{};
    if (ask_driver("cuDeviceGetUuid_v2", uuid.data(), device)) gpu.uuid = uuid_text(Vendor::kNvidia, uuid);
    std::array<char, 32> address{};
    if (ask_driver("cuDeviceGetPCIBusId", address.data(), static_cast<int>(address.size() - 1), device)) {
      gpu.pci_address = parse_pci_address(address.data());
    }
  }
}

uint64_t cuda_devices_with_contexts() {
  const OwnCalls own;
  static std::atomic<void*> found = nullptr;
  if (found == nullptr) found = interpose::find_in_loaded("libcuda.so", "cuDevicePrimaryCtxGetState");
  auto* get_state = reinterpret_cast<int (*)(int, unsigned*, int*)>(found.load());
  uint64_t devices = 0;
  unsigned flags = 0;
  int active = 0;
  for (int device = 0; get_state != nullptr && device < 64 && get_state(device, &flags, &active) == 0;
       ++device) {
    if (active != 0) devices |= uint64_t{1} << device;
  }
  return devices;
}

}  // namespace strait::gpu
