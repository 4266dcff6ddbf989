#pragma once

#include "recording/python/python.h"

namespace strait::python {

// Of the calling thread. code_generation changes when any code object of that stack is freed.
Capture capture_traced_call();

}  // namespace strait::python
