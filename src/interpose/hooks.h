// Functions that a probe replaces however the program reaches them: by linking, or through dlsym.
//
// A preloaded definition wins over a linked library's. Frameworks that open the library themselves ask its
// handle, which the preloaded one is no part of, so the library that uses hooks also defines dlsym.
#pragma once

#include <cstdint>
#include <span>

namespace strait::interpose {

// What the calls from one page of code would have reached.
struct Binding {
  uintptr_t page;
  void* real;
  const Binding* next;
};

// The linker lays these end to end, so the size is the alignment.
struct alignas(32) Hook {
  const char* name;
  void* wrapper;
  void* real;  // for callers that link no copy of the library; null until it is found
  const Binding* bindings;
};

// Of the library that asks.
std::span<Hook> all_hooks();

inline uintptr_t code_page_of(const void* address) { return reinterpret_cast<uintptr_t>(address) >> 12U; }

void* bind_caller(Hook& hook, const void* caller);

// The definition that the wrapper hides, or null when no loaded library has one. Plugins may each bring their
// own copy of a library, and a handle that one copy made would crash another, so the answer depends on the
// caller.
template <class Function>
Function* real_function(Hook& hook, const void* caller) {
  const Binding* binding = __atomic_load_n(&hook.bindings, __ATOMIC_ACQUIRE);
  while (binding != nullptr && binding->page != code_page_of(caller)) binding = binding->next;
  return reinterpret_cast<Function*>(binding != nullptr ? binding->real : bind_caller(hook, caller));
}

}  // namespace strait::interpose

// Starts the definition of an exported wrapper, and defines its Hook as NAME_hook:
//
//   STRAIT_HOOK(int, ncclGroupEnd, ()) { return STRAIT_REAL(ncclGroupEnd)(); }
//
// The parameters must be exactly the real function's. STRAIT_REAL works only in the wrapper's own body.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_HOOK(Result, name, parameters)                                        \
  extern "C" [[gnu::visibility("default")]] Result name parameters;                  \
  [[gnu::section("strait_hooks"), gnu::used]] ::strait::interpose::Hook name##_hook{ \
      #name, reinterpret_cast<void*>(&name), nullptr, nullptr};                      \
  Result name parameters
#define STRAIT_REAL(name) \
  ::strait::interpose::real_function<decltype(name)>(name##_hook, __builtin_return_address(0))
// NOLINTEND(bugprone-macro-parentheses)
