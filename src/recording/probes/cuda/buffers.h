// The buffers in which CUPTI reports kernels, copies and fills. These are not for several threads at once.
#pragma once

#include "recording/probes/cuda/cupti_abi.h"

namespace strait::cuda {

cupti::Result start_activity();
// Moves what has finished into the log. `last` takes the buffers back from CUPTI whatever they hold.
void collect_activity(bool last);
// Collects, and leaves CUPTI as another client expects to find it.
void stop_activity();

}  // namespace strait::cuda
