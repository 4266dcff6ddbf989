// The finding repeated_compile: the same kernel, compiled more than once.
#pragma once

#include <optional>

#include "reading/analysis/finding.h"
#include "reading/parallel/team.h"

namespace strait::analysis {

// Reads only the processes that asked for a kernel. Every worker calls it, and the leader gets the answer.
std::optional<Finding> find_repeated_compiles(const Evidence& evidence, const parallel::Team& team);

}  // namespace strait::analysis
