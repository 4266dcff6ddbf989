// The UCX libraries that the process has loaded.
//
// Plug-ins may each bring a copy of their own, and a handle that one copy made would crash another. So which
// function is the real one depends on `site`, the return address of the call.
#pragma once

#include <array>

#include "recording/format/ucx_functions.h"
#include "recording/probes/ucx/abi.h"

namespace strait::ucx {

using format::ucx::Operation;

// Null until first used, and again once the process has started a second copy.
[[gnu::visibility("hidden")]] extern std::array<void*, format::ucx::kFunctions.size()> real_functions;

// Never null: a function that the library lacks is replaced by one that returns an error.
void* find_function(const char* name, uintptr_t site);
[[gnu::cold]] void* find_function(Operation operation, uintptr_t site);
bool library_has(Operation operation, uintptr_t site);

template <class... Words>
[[gnu::always_inline]] inline Word call_function(void* function, Words... words) {
  return reinterpret_cast<Word (*)(Words...)>(function)(words...);
}

[[gnu::always_inline]] inline void* real_function(Operation operation, uintptr_t site) {
  void* known = __atomic_load_n(&real_functions[static_cast<size_t>(operation)], __ATOMIC_ACQUIRE);
  return known != nullptr ? known : find_function(operation, site);
}

// Whether UCX, or this probe, made the call.
[[gnu::cold]] bool is_internal(uintptr_t site);

// Whether the process has called any function that sends or receives.
bool has_moved_data();

}  // namespace strait::ucx
