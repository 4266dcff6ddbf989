// CUDA's calls, as CUPTI announces them on the calling thread.
#pragma once

#include <cstdint>

#include "recording/probes/cuda/cupti_abi.h"

namespace strait::cuda {

// CUPTI has one subscriber in a process, so this is also how Strait learns that another tool holds it.
cupti::Result subscribe();
// Records no further call, and gives those of other threads five seconds to end.
void await_open_calls();
void unsubscribe();

// A bit for the ordinal of each device on which the process has made a context.
uint64_t devices_in_use();

}  // namespace strait::cuda
