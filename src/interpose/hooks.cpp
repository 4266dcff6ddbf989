#include "interpose/hooks.h"

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>

#include "interpose/own_code.h"
#include "interpose/real_symbol.h"
#include "interpose/weak_references.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these around the section
extern "C" [[gnu::visibility("hidden")]] strait::interpose::Hook __start_strait_hooks[];
extern "C" [[gnu::visibility("hidden")]] strait::interpose::Hook __stop_strait_hooks[];
// NOLINTEND(bugprone-reserved-identifier)

// dlsym searches from its caller's library, which it knows by the return address. So this asks where to go
// and jumps there, leaving the stack as it found it. No compiler promises that for a function in C++.
#if defined(__x86_64__)
#define STRAIT_FIRST_GLIBC "GLIBC_2.2.5"
#define STRAIT_ROUTE_AND_JUMP                                                       \
  "endbr64; mov (%rsp), %rdx; sub $24, %rsp; .cfi_adjust_cfa_offset 24;"            \
  "mov %rdi, (%rsp); mov %rsi, 8(%rsp); call strait_route_dlsym;"                   \
  "mov (%rsp), %rdi; mov 8(%rsp), %rsi; add $24, %rsp; .cfi_adjust_cfa_offset -24;" \
  "jmp *%rax;"
#elif defined(__aarch64__)
#define STRAIT_FIRST_GLIBC "GLIBC_2.17"
#define STRAIT_ROUTE_AND_JUMP                                                   \
  "hint 34; mov x2, x30; stp x0, x1, [sp, -32]!; .cfi_adjust_cfa_offset 32;"    \
  "str x30, [sp, 16]; .cfi_offset 30, -16; bl strait_route_dlsym; mov x16, x0;" \
  "ldr x30, [sp, 16]; .cfi_restore 30; ldp x0, x1, [sp], 32; .cfi_adjust_cfa_offset -32; br x16;"
#endif

namespace strait::interpose {
namespace {

void* keep_real(Hook& hook, void* real) {
  void* known = nullptr;
  return __atomic_compare_exchange_n(&hook.real, &known, real, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
             ? real
             : known;
}

// The program may close the library while the hook still points into it.
void pin_library_at(const void* address) {
  Dl_info info;
  if (dladdr(address, &info) != 0) dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  dlerror();
}

[[gnu::constructor]] void hide_at_start() { hide_missing_functions(); }

void* find_real(Hook& hook) {
  if (void* known = __atomic_load_n(&hook.real, __ATOMIC_ACQUIRE)) return known;
  hide_missing_functions();
  void* real = find_real_function(hook.name);
  if (real == nullptr) return nullptr;
  pin_library_at(real);
  return keep_real(hook, real);
}

// As the loader would choose: a global definition, and else one among the caller's own dependencies.
void* find_linked(const Hook& hook, const void* caller, const void* usual) {
  void* global = dlsym(RTLD_NEXT, hook.name);
  // A wrapper that comes before ours would find itself.
  const bool may_differ = global != usual && is_ours(dlsym(RTLD_DEFAULT, hook.name));
  dlerror();
  void* own = may_differ ? find_beside(caller, hook.name) : nullptr;
  if (own == nullptr || is_ours(own)) return nullptr;
  void* linked = global != nullptr ? global : own;
  pin_library_at(linked);
  return linked;
}

void add_binding(Hook& hook, const void* caller, void* real) {
  auto* binding = static_cast<Binding*>(std::malloc(sizeof(Binding)));
  if (binding == nullptr) return;
  *binding = {code_page_of(caller), real, nullptr};
  while (!__atomic_compare_exchange_n(&hook.bindings, &binding->next, binding, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE)) {
  }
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

#ifdef STRAIT_ROUTE_AND_JUMP
namespace {

// Sanitizers call dlsym to find strcmp, before theirs works.
bool are_equal(const char* a, const char* b) {
  while (*a != '\0' && *a == *b) {
    ++a;
    ++b;
  }
  return *a == *b;
}

Hook* hook_named(const char* name) {
  for (Hook& hook : all_hooks()) {
    if (are_equal(hook.name, name)) return &hook;
  }
  return nullptr;
}

using Dlsym = void*(void* handle, const char* name);

Dlsym* libc_dlsym = nullptr;
// Another preloaded library may replace it too, and must still see what the program asks.
Dlsym* next_dlsym = nullptr;

Dlsym* dlsym_for(const void* caller) {
  if (__atomic_load_n(&next_dlsym, __ATOMIC_ACQUIRE) == nullptr) {
    auto* libc = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", STRAIT_FIRST_GLIBC));
    __atomic_store_n(&libc_dlsym, libc, __ATOMIC_RELAXED);
    __atomic_store_n(&next_dlsym, reinterpret_cast<Dlsym*>(libc(RTLD_NEXT, "dlsym")), __ATOMIC_RELEASE);
  }
  return __atomic_load_n(is_ours(caller) ? &libc_dlsym : &next_dlsym, __ATOMIC_RELAXED);
}

void* look_up_hooked(void* handle, const char* name) {
  const void* caller = __builtin_return_address(0);
  Hook& hook = *hook_named(name);
  void* found = dlsym_for(caller)(handle, name);
  if (found == nullptr) return nullptr;
  // Programs test for a library this way, and open it if it is absent. One that another plugin has opened for
  // itself must stay absent, as its other functions are. The last search fails with the loader's own message.
  if (is_ours(found)) {
    const bool is_linked = handle == RTLD_DEFAULT && find_beside(caller, name) != nullptr;
    return is_linked || dlsym(RTLD_NEXT, name) != nullptr ? found : nullptr;
  }
  void* real = real_function<void>(hook, caller);
  // The pointer may be called from anywhere, so a second copy of the library goes untraced.
  return found == real && found == __atomic_load_n(&hook.real, __ATOMIC_ACQUIRE) ? hook.wrapper : found;
}

}  // namespace

extern "C" [[gnu::used]] void* strait_route_dlsym(void* handle, const char* name, const void* caller) {
  if (handle != RTLD_NEXT && name != nullptr && !is_ours(caller) && hook_named(name) != nullptr) {
    return reinterpret_cast<void*>(&look_up_hooked);
  }
  return reinterpret_cast<void*>(dlsym_for(caller));
}

asm(".pushsection .text; .globl dlsym; .type dlsym, %function; .p2align 4; dlsym: "
    ".cfi_startproc;" STRAIT_ROUTE_AND_JUMP ".cfi_endproc; .size dlsym, . - dlsym; .popsection");
#endif

}  // namespace strait::interpose
