#pragma once

#include "recording/interpose/libraries.h"

namespace strait::loader {

// Corrects what the loader has bound in a library that it has just loaded:
//
// - Under RTLD_DEEPBIND its calls would go round the wrappers, and are pointed at them.
// - A weak reference tests for a function, which our export would make look present. It is reset to null
//   where nobody else defines the function.
void correct_references(const interpose::Library& library);

}  // namespace strait::loader
