// What a process's GPUs waited for. The findings gpu_idle and exposed_communication share this consumer.
#pragma once

#include "reading/analysis/consumer.h"

namespace strait::analysis {

enum GpuTallyKind : uint8_t {
  kBusyGpu,         // all the time at which it computed or copied
  kExposedCalls,    // the GPU was idle, and the host communicating
  kExposedKernels,  // the GPU was only communicating
};

// It also fills in GpuProfile::idleness.
MakeConsumer find_gpu_waits;

}  // namespace strait::analysis
