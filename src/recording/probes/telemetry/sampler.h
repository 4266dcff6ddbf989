// Describes the GPUs that the process uses, and samples their utilisation, memory, power and temperature.
#pragma once

#include <cstdint>

#include "recording/probes/gpu/options.h"

namespace strait::telemetry {

// The GPU is named by its index on the node. Cheap after the first call for a GPU, and for any thread.
void note_gpu_in_use(gpu::Vendor vendor, int64_t gpu);

}  // namespace strait::telemetry
