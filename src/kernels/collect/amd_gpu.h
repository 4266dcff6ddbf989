// The AMD GPU of this host, as its kernel driver describes it. That needs nothing of ROCm.
#pragma once

#include "kernels/workload.h"

namespace strait::counters {

// The first GPU of an architecture that has metrics, as a workload without sources. Its `system` has the
// columns of a sysinfo.csv, and it has a warning if other such GPUs differ from it.
std::optional<Workload> find_amd_gpu();

}  // namespace strait::counters
