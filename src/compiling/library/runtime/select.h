// Tensile's selection. Both throw Failure for a shard that cannot be read, and for a rule that Strait does
// not know.
#pragma once

#include <vector>

#include "compiling/library/runtime/catalog.h"

namespace strait::runtime {

// Null if there is none.
const Solution* best_solution(const Node& node, const Facts& facts);
// Each once, in the order of the tree.
std::vector<const Solution*> all_solutions(const Node& node, const Facts& facts);

}  // namespace strait::runtime
