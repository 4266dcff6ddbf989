#include "recording/interpose/hooks.h"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "recording/interpose/own_code.h"
#include "recording/interpose/real_symbol.h"
#include "recording/interpose/symbol_tables.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these around the section
extern "C" [[gnu::visibility("hidden")]] strait::interpose::Hook __start_strait_hooks[];
extern "C" [[gnu::visibility("hidden")]] strait::interpose::Hook __stop_strait_hooks[];
// NOLINTEND(bugprone-reserved-identifier)

namespace strait::interpose {
namespace {

void* keep_real(Hook& hook, void* real) {
  void* known = nullptr;
  return __atomic_compare_exchange_n(&hook.real, &known, real, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
             ? real
             : known;
}

void* find_real(Hook& hook) {
  if (void* known = __atomic_load_n(&hook.real, __ATOMIC_ACQUIRE)) return known;
  void* real = find_real_function(hook.name);
  return real != nullptr ? keep_real(hook, real) : nullptr;
}

// As the loader would choose: a global definition, and else one among the caller's own dependencies. Under
// RTLD_DEEPBIND it is the other way round.
void* find_linked(const Hook& hook, const void* caller, const void* usual) {
  void* global = dlsym(RTLD_NEXT, hook.name);
  // A wrapper that comes before ours would find itself.
  const bool may_differ = global != usual && is_ours(dlsym(RTLD_DEFAULT, hook.name));
  dlerror();
  void* own = may_differ ? find_beside(caller, hook.name) : nullptr;
  if (own == nullptr || is_ours(own)) return nullptr;
  void* linked = global != nullptr && !binds_deeply(caller) ? global : own;
  pin_library_at(linked);
  return linked;
}

// No code is on these pages.
constexpr uintptr_t kVacant = 0;
constexpr uintptr_t kBeingFilled = 1;

void add_binding(Hook& hook, const void* caller, void* real) {
  for (Binding* used = __atomic_load_n(&hook.bindings, __ATOMIC_ACQUIRE); used != nullptr;
       used = used->next) {
    uintptr_t vacant = kVacant;
    if (!std::atomic_ref(used->page).compare_exchange_strong(vacant, kBeingFilled)) continue;
    used->real = real;
    std::atomic_ref(used->page).store(code_page_of(caller), std::memory_order_release);
    return;
  }
  auto* binding = static_cast<Binding*>(std::malloc(sizeof(Binding)));
  if (binding == nullptr) return;
  *binding = {code_page_of(caller), real, nullptr};
  while (!__atomic_compare_exchange_n(&hook.bindings, &binding->next, binding, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE)) {
  }
}

Hook* hook_named(const char* name) {
  for (Hook& hook : all_hooks()) {
    if (are_equal(hook.name, name)) return &hook;
  }
  return nullptr;
}

}  // namespace

std::span<Hook> all_hooks() { return {__start_strait_hooks, __stop_strait_hooks}; }

void* bind_caller(Hook& hook, const void* caller) {
  const int saved_errno = errno;
  void* real = find_real(hook);
  if (real != nullptr) {
    if (void* linked = find_linked(hook, caller, real)) real = linked;
    add_binding(hook, caller, real);
  }
  errno = saved_errno;
  return real;
}

void* hook_wrapper_named(const char* name) {
  const Hook* hook = hook_named(name);
  return hook != nullptr ? hook->wrapper : nullptr;
}

// The wrapper may be called from anywhere, so it stands only for the first copy of the library.
void* substitute_hook(const char* name, void* real, const void* caller) {
  Hook& hook = *hook_named(name);
  if (__atomic_load_n(&hook.real, __ATOMIC_ACQUIRE) == nullptr && foresee_real_function(name) != real) {
    return nullptr;
  }
  const bool is_first = real_function<void>(hook, caller) == real && find_real(hook) == real;
  return is_first ? hook.wrapper : nullptr;
}

void forget_hook_callers(Segment code) {
  for (Hook& hook : all_hooks()) {
    for (Binding* binding = __atomic_load_n(&hook.bindings, __ATOMIC_ACQUIRE); binding != nullptr;
         binding = binding->next) {
      const std::atomic_ref page(binding->page);
      if (code.holds(page << kCodePageBits)) page = kVacant;
    }
  }
}

}  // namespace strait::interpose
