// dlsym and dlmopen. Bindings and frameworks open a library themselves and ask its handle, which no preloaded
// library is a part of. They also test for a library by looking up a name, which our exports would make look
// present.
#include <dlfcn.h>

#include <atomic>

#include "recording/interpose/own_code.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/loader/loads.h"
#include "recording/probes/loader/probes.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

// Both search from their caller's library, which they know by the return address. So each of ours asks
// strait_route_NAME where to go and jumps there, leaving the stack as it found it. No compiler promises that
// for a function in C++. The route gets three arguments and then the return address.
// clang-format off
#if defined(__x86_64__)
#define STRAIT_ROUTE_AND_JUMP(route)                                         \
  "endbr64; mov (%rsp), %rcx; sub $24, %rsp; .cfi_adjust_cfa_offset 24;"     \
  "mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); call " route ";" \
  "mov (%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx;"                 \
  "add $24, %rsp; .cfi_adjust_cfa_offset -24; jmp *%rax;"
#elif defined(__aarch64__)
#define STRAIT_ROUTE_AND_JUMP(route)                                         \
  "hint 34; mov x3, x30; stp x0, x1, [sp, -32]!; .cfi_adjust_cfa_offset 32;" \
  "stp x2, x30, [sp, 16]; .cfi_offset 30, -8; bl " route "; mov x16, x0;"    \
  "ldp x2, x30, [sp, 16]; .cfi_restore 30; ldp x0, x1, [sp], 32; .cfi_adjust_cfa_offset -32; br x16;"
#endif
#define STRAIT_ROUTED(name)                                                                      \
  asm(".pushsection .text; .globl " #name "; .type " #name ", %function; .p2align 4; " #name ":" \
      ".cfi_startproc;" STRAIT_ROUTE_AND_JUMP("strait_route_" #name) ".cfi_endproc;"             \
      ".size " #name ", . - " #name "; .popsection")
// clang-format on

#ifdef STRAIT_ROUTE_AND_JUMP
namespace strait::loader {
namespace {

using interpose::Dlsym;
using interpose::libc_dlsym;

// Another preloaded library may replace it too, and must still see what the program asks.
Dlsym* next_dlsym() {
  static std::atomic<Dlsym*> known = nullptr;
  if (known == nullptr) known = reinterpret_cast<Dlsym*>(libc_dlsym()(RTLD_NEXT, "dlsym"));
  return known;
}

void* look_up_wrapped(void* handle, const char* name) {
  const void* caller = __builtin_return_address(0);
  const record::Undisturbed undisturbed;
  const Wrapper wrapper = wrapper_named(name);
  // From here RTLD_DEFAULT is the global scope alone, whereas the caller's has its own dependencies too.
  void* own = handle == RTLD_DEFAULT ? interpose::find_beside(caller, name) : nullptr;
  void* found = next_dlsym()(handle, name);
  if (own != nullptr && (found == nullptr || interpose::binds_deeply(caller))) found = own;
  if (found == nullptr) return nullptr;
  // Programs test for a library this way, and open it if it is absent. One that another plug-in has opened
  // for itself must stay absent, as its other functions are. The last search fails with the loader's own
  // message.
  if (found == wrapper.address && own == nullptr && wrapper.probe->next(name) == nullptr) return nullptr;
  found = substitute(wrapper, found, caller);
  dlerror();
  return found;
}

// Otherwise only the loader knows whether the caller's scope has it.
bool is_in_known_scope(const char* name, const void* caller) {
  const record::Undisturbed undisturbed;
  return libc_dlsym()(RTLD_DEFAULT, name) != nullptr || interpose::find_beside(caller, name) != nullptr;
}

}  // namespace

extern "C" [[gnu::used]] Dlsym* strait_route_dlsym(void* handle, const char* name, uintptr_t /*unused*/,
                                                   const void* caller) {
  if (interpose::is_ours(caller)) return libc_dlsym();
  if (handle == RTLD_NEXT || name == nullptr) return next_dlsym();
  if (handle != RTLD_DEFAULT) meet_remaining_libraries();
  const bool is_wrapped = wrapper_named(name).probe != nullptr;
  return is_wrapped && (handle != RTLD_DEFAULT || is_in_known_scope(name, caller)) ? look_up_wrapped
                                                                                   : next_dlsym();
}

extern "C" [[gnu::used]] void* strait_route_dlmopen(Lmid_t space, const char* path) {
  const record::Undisturbed undisturbed;
  // The loader preloads nothing into another namespace.
  if (space == LM_ID_NEWLM && path != nullptr && record::open_process_log()) {
    record::give_notice(
        "dlmopen",
        "calls in %s and the libraries that it loads are not recorded, because the program opens it "
        "with dlmopen. Open it with dlopen to have them.",
        path);
  }
  return libc_dlsym()(RTLD_NEXT, "dlmopen");
}

STRAIT_ROUTED(dlsym);
STRAIT_ROUTED(dlmopen);

}  // namespace strait::loader
#endif
