// What a probe tells libstrait-loader.so about the functions that it replaces.
//
// Preloading gives a wrapper only to linked calls that search the global scope first. That library gives it
// to the others: those through dlsym, and those of a library that was opened with RTLD_DEEPBIND. To take
// part, a probe links strait_wrappers, exports a Wrappers with STRAIT_WRAPPERS, and is listed in
// probes/loader/probes.cpp.
#pragma once

#include "recording/interpose/libraries.h"
#include "recording/interpose/real_symbol.h"

namespace strait::interpose {

// The function that the library that asks exports under that name, or null.
void* own_export(const char* name);

// The global definition that follows the library that asks, or null with the loader's error set.
void* next_definition(const char* name);

// The export of that name, if it would call `real`.
void* substitute_export(const char* name, void* real, const void* caller);

// All of these may run before any constructor has.
struct Wrappers {
  // The wrapper, or null. Sanitizers ask while they start, so it must not call libc.
  void* (*named)(const char* name) = own_export;
  // What the code at `caller` should get in place of `real`, the definition of a wrapped name that it found.
  // That is a wrapper which would call `real`; or `real` itself, if no call is lost by that; or null, if they
  // are.
  void* (*substitute)(const char* name, void* real, const void* caller) = substitute_export;
  // A library has just been loaded there, so what was known about those addresses is about another.
  void (*forget_callers)(Segment code) = nullptr;
  // These two search from the probe, and so pass over its own exports.
  void* (*next)(const char* name) = next_definition;
  void* (*foresee)(const char* name) = foresee_real_function;
};

}  // namespace strait::interpose

#define STRAIT_WRAPPERS(probe) \
  extern "C" [[gnu::visibility("default")]] constexpr ::strait::interpose::Wrappers strait_wrappers_##probe
