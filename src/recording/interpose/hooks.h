// This folder finds the libraries that a process has loaded, and binds or replaces their functions. To wrap a
// new library, start from the hooks here, which serve one of which a process may have several copies, and
// tell the loader about them through wrappers.h.
#pragma once

#include <cstdint>
#include <span>

#include "recording/interpose/wrappers.h"

namespace strait::interpose {

// What the calls from one page of code would have reached.
struct Binding {
  uintptr_t page;
  void* real;
  Binding* next;
};

// The linker lays these end to end, so the size is the alignment.
struct alignas(32) Hook {
  const char* name;
  void* wrapper;
  void* real;  // for callers that link no copy of the library; null until it is found
  Binding* bindings;
};

// Of the library that asks.
std::span<Hook> all_hooks();

inline constexpr unsigned kCodePageBits = 12;

inline uintptr_t code_page_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address) >> kCodePageBits;
}

void* bind_caller(Hook& hook, const void* caller);

// The definition that the wrapper hides, or null when no loaded library has one. Plugins may each bring their
// own copy of a library, and a handle that one copy made would crash another, so the answer depends on the
// caller.
template <class Function>
Function* real_function(Hook& hook, const void* caller) {
  const Binding* binding = __atomic_load_n(&hook.bindings, __ATOMIC_ACQUIRE);
  while (binding != nullptr && __atomic_load_n(&binding->page, __ATOMIC_ACQUIRE) != code_page_of(caller)) {
    binding = binding->next;
  }
  return reinterpret_cast<Function*>(binding != nullptr ? binding->real : bind_caller(hook, caller));
}

void* hook_wrapper_named(const char* name);
void* substitute_hook(const char* name, void* real, const void* caller);
void forget_hook_callers(Segment code);

// For a probe whose wrappers are all hooks.
inline constexpr Wrappers kHookWrappers{
    .named = hook_wrapper_named, .substitute = substitute_hook, .forget_callers = forget_hook_callers};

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
