// The node's AMD GPUs, as rocprofiler-sdk lists them. It lists every one, whatever the process's masks.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace strait::rocm {

inline constexpr size_t kMostGpus = 256;

struct GpuAgent {
  int64_t index;       // on the node
  uint64_t unique_id;  // what ROCR_VISIBLE_DEVICES spells in hexadecimal after "GPU-"; 0 when there is none
  uint32_t pci_domain;
  uint32_t pci_location;  // bus << 8 | device << 3 | function
  std::array<char, 64> model;
  uint64_t handle;  // its id in the SDK's records
};

// In the order of their indices. Empty until the SDK has configured this library, and constant from then on.
std::span<const GpuAgent> gpu_agents();

// Asks the SDK. On failure it tells the user.
bool load_agents();

// Null for a CPU.
const GpuAgent* find_gpu_agent(uint64_t handle);

}  // namespace strait::rocm
