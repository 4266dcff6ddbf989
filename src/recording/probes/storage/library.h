// The copies of hipFile and cuFile that the process has loaded. Strait loads neither: hipFile starts a thread
// and listens on a socket as soon as it is initialised.
#pragma once

#include <array>
#include <cstdint>

#include "recording/format/storage_event_types.h"
#include "recording/interpose/libraries.h"
#include "recording/probes/gpu/options.h"

namespace strait::storage {

using format::storage::Library;

template <class Value>
struct ByLibrary : std::array<Value, format::storage::kLibraries.size()> {
  Value& operator()(Library library) { return (*this)[static_cast<size_t>(library)]; }
};

constexpr gpu::Vendor vendor_of(Library library) {
  return library == Library::kCuFile ? gpu::Vendor::kNvidia : gpu::Vendor::kAmd;
}

struct LoadedLibrary {
  const void* function;  // any of its own
  interpose::Segment code;
  bool forwards;  // hipFile's build for NVIDIA, which only calls cuFile
};

// The first function that is given decides which copy it is.
const LoadedLibrary& adopt(Library library, const void* function);

// Null unless the library was adopted and has the function.
void* find_function(Library library, const char* name);

template <class Function>
Function* find(Library library, const char* name) {
  return reinterpret_cast<Function*>(find_function(library, name));
}

}  // namespace strait::storage
