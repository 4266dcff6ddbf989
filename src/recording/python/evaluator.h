// The native function that evaluates frames, by which readers join a Python stack to a native one.
#pragma once

#include "recording/interpose/libraries.h"

namespace strait::python {

// The compiler moves the function's rare paths to another place, which has no symbol in a stripped file. This
// finds that part, and is empty if there is none.
interpose::Segment find_cold_part(interpose::Segment function);

}  // namespace strait::python
