// Gives each process its rank. Usually a launcher stands for one rank, but before torchrun, mp.spawn or a
// script it stands for many workers, and then the processes' claims (format/workers.h) decide.
#pragma once

#include "reading/trace/recording.h"

namespace strait::trace {

// Sets the rank, the world size and the launch of every worker, and gives its children the same rank. Removes
// the processes that only start workers. The processes have their times, and are in the order of their
// starts.
void assign_ranks(Recording& recording);

}  // namespace strait::trace
