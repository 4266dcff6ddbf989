// AMD's bottleneck tree for gfx950, over all the selected dispatches together.
#pragma once

#include <span>

#include "kernels/formula.h"
#include "kernels/rules/diagnosis.h"

namespace strait::counters {

std::vector<std::string> tree_formulas();
// `values` are those of tree_formulas().
Diagnosis evaluate_tree(std::span<const Value> values);

}  // namespace strait::counters
