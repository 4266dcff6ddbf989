// Reads CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES as the vendors' runtimes do.
#pragma once

#include <array>
#include <cstdint>

#include "recording/probes/gpu/identity.h"

namespace strait::gpu {

struct VisibleGpus {
  static constexpr int16_t kUnknown = -1;

  size_t size;
  std::array<int16_t, kMostGpus> index_by_ordinal;
};

bool masks_name_uuids(Vendor vendor);

// `node` is empty when the node's GPUs are unknown. Numbers can be mapped even then.
VisibleGpus apply_masks(Vendor vendor, const Inventory& node);

}  // namespace strait::gpu
