// Applies Strait's rules to the dispatches of a kernel that do the same work, and gathers the findings of
// each kernel.
#pragma once

#include "kernels/rules/diagnosis.h"
#include "kernels/rules/signals.h"
#include "kernels/workload.h"

namespace strait::counters {

// `signals` has an entry for each of the dispatches. The finding that could save most comes first.
Diagnosis rank_causes(const Measurements& measurements, std::span<const Signals> signals,
                      std::vector<std::string>& warnings);

}  // namespace strait::counters
