// What a process's GPUs waited for. The findings gpu_idle and exposed_communication share this consumer.
#pragma once

#include "reading/analysis/consumer.h"
#include "reading/analysis/findings/activity.h"

namespace strait::analysis {

enum GpuTallyKind : uint8_t {
  kBusyGpu,         // all the time at which it computed or copied; count: the idle gaps
  kIdleGpu,         // subject: the call or region that the host was in; site: its latest known one
  kIdleSamples,     // site: where the host was sampled in its own code, while the GPU was idle
  kExposedCalls,    // the GPU was idle, and the host communicating
  kExposedKernels,  // the GPU was only communicating
};

// What the host was doing, in a tally of kIdleGpu.
inline Activity activity_in(const Tally& tally) { return static_cast<Activity>(tally.details[0]); }

MakeConsumer find_gpu_waits;

}  // namespace strait::analysis
