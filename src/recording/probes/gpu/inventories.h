// The lists of GPUs that cost no library's start. Each leaves `into` empty when its source has no answer.
#pragma once

#include "recording/probes/gpu/identity.h"

namespace strait::gpu {

// By index on the node.
void list_sdk_agents(Inventory& into);
void list_kfd_nodes(Inventory& into);

// By ordinal. A MIG instance has its own UUID, and the PCI address of its GPU.
void list_cuda_devices(Inventory& into);
// A bit for the ordinal of each device whose primary context exists. CUDA's runtime uses no other.
uint64_t cuda_devices_with_contexts();

}  // namespace strait::gpu
