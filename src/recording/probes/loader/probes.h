// The probes of this process that replace a library's functions.
#pragma once

#include "recording/interpose/wrappers.h"

namespace strait::loader {

struct Wrapper {
  const interpose::Wrappers* probe = nullptr;  // null when nothing replaces the name
  const char* name = nullptr;
  void* address = nullptr;
};

// Calls nothing in libc.
Wrapper wrapper_named(const char* name);

// Whether a linked call reaches the wrapper first, and not the program's own or another tool's.
bool comes_first(const Wrapper& wrapper);

// What the code at `caller` gets in place of `found`, which the loader found for it. Where that cannot be the
// wrapper, the recording says that calls are missing.
void* substitute(const Wrapper& wrapper, void* found, const void* caller);

// Drops what the recorder and the probes have remembered about calls from these addresses.
void forget_callers(interpose::Segment code);

}  // namespace strait::loader
