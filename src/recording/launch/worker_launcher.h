// Recognises the launchers that start all the workers of one node themselves: torchrun, accelerate and
// deepspeed. One `strait run` stands before each of those, and so for a node and not for a rank.
#pragma once

#include <optional>

#include "recording/launch/placement.h"
#include "recording/launch/process.h"

namespace strait::launch {

// Empty unless the command is such a launcher. `outer` is what the environment says, as under srun.
std::optional<Placement> place_node(const Command& command, const Placement& outer);

}  // namespace strait::launch
