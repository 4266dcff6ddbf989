// The vendors give the names of their functions and kernels only at run time, so these stand in for a table.
#pragma once

#include <cstdint>
#include <string_view>

#include "recording/format/meaning.h"

namespace strait::gpu {

enum class CallKind : uint8_t {
  kQuery,   // traced only when every call is wanted
  kWork,    // allocates, loads or waits
  kLaunch,  // may put kernels, copies or fills on a GPU
};

// Of a CUDA or HIP function, by its name.
CallKind kind_of_call(std::string_view name);

// These two are for record::name_site.
format::Meaning meaning_of_call(const format::Meaning& of_event_type, std::string_view name);
format::Meaning meaning_of_kernel(const format::Meaning& of_event_type, std::string_view symbol);

}  // namespace strait::gpu
