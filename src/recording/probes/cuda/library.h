// Finds CUPTI: the copy that the process has loaded, and only failing that another.
#pragma once

#include "recording/probes/cuda/cupti_abi.h"

namespace strait::cuda {

// Valid once load_cupti has succeeded.
extern cupti::Functions api;

// On failure it tells the user.
bool load_cupti();

const char* describe(cupti::Result result);

}  // namespace strait::cuda
