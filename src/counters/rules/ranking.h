// Applies Strait's rules to the dispatches of a kernel that do the same work, and gathers the findings of
// each kernel.
#pragma once

#include "counters/rules/diagnosis.h"
#include "counters/rules/signals.h"
#include "counters/workload.h"

namespace strait::counters {

// `signals` has an entry for each of the dispatches. The finding that could save most comes first.
Diagnosis rank_causes(const Measurements& measurements, std::span<const Signals> signals,
                      std::vector<std::string>& warnings);

}  // namespace strait::counters
