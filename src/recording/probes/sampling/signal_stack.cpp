#include "recording/probes/sampling/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "recording/probes/sampling/options.h"
#include "recording/record/system.h"

namespace strait::sampling {
namespace {

// The program's own handlers run here too, if they ask for an alternate stack that it never set.
constexpr size_t kStackBytes = size_t{256} << 10U;
constexpr size_t kGuardBytes = 4096;
// SS_AUTODISARM: the thread has no signal stack from the start of a handler until that returns.
constexpr int kDisarmsInHandler = INT32_MIN;

[[gnu::tls_model("initial-exec")]] constinit thread_local void* own_stack = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local stack_t programs_stack{};
[[gnu::tls_model("initial-exec")]] constinit thread_local uintptr_t first_frame = 0;

[[gnu::always_inline]] inline uintptr_t own_frame() {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

[[gnu::always_inline]] inline bool runs_on(const void* start, size_t bytes) {
  return own_frame() - reinterpret_cast<uintptr_t>(start) < bytes;
}

// A function may return and leave its array as the signal stack, which harms nothing until a signal comes.
bool is_local_variable(const stack_t& stack) {
  const auto start = reinterpret_cast<uintptr_t>(stack.ss_sp);
  return own_frame() < start && start < first_frame;
}

// A sample may interrupt one of the program's handlers, so there are two of the kernel's frames.
size_t least_stack_bytes() {
  constexpr unsigned long kLeastSignalStack = 51;  // AT_MINSIGSTKSZ, since Linux 5.14
  constexpr size_t kFrameBytesWithAvx512 = 3584;
  constexpr size_t kHandlersBytes = 8192;
  return 2 * std::max(getauxval(kLeastSignalStack), kFrameBytesWithAvx512) + kHandlersBytes;
}

}  // namespace

void* allocate_above_signal_stack(size_t bytes) {
  auto* guard = static_cast<char*>(record::allocate_pages(kGuardBytes + kStackBytes + bytes));
  if (guard == nullptr) return nullptr;
  mprotect(guard, kGuardBytes, PROT_NONE);
  return guard + kGuardBytes + kStackBytes;
}

void free_with_signal_stack(void* pages, size_t bytes) {
  munmap(static_cast<char*>(pages) - kStackBytes - kGuardBytes, kGuardBytes + kStackBytes + bytes);
}

bool fit_signal_stack(void* pages) {
  if (first_frame == 0) first_frame = own_frame();
  stack_t stack{};
  if (syscall(SYS_sigaltstack, nullptr, &stack) != 0) return false;
  if ((stack.ss_flags & SS_DISABLE) == 0) {
    return stack.ss_size >= least_stack_bytes() && !(options.is_by_default && is_local_variable(stack));
  }
  // A handler that runs there has it back when it returns.
  if (own_stack != nullptr && runs_on(own_stack, kStackBytes)) return true;
  own_stack = static_cast<char*>(pages) - kStackBytes;
  // gVisor, and Linux before 4.7, refuse the flag.
  return std::ranges::any_of(std::array{kDisarmsInHandler, 0}, [&](int flags) {
    stack = {own_stack, flags, kStackBytes};
    return syscall(SYS_sigaltstack, &stack, nullptr) == 0;
  });
}

bool is_on_programs_signal_stack() { return runs_on(programs_stack.ss_sp, programs_stack.ss_size); }

int change_signal_stack(const stack_t* wanted, stack_t* before) {
  if (syscall(SYS_sigaltstack, wanted, before) != 0) return -1;
  if (wanted != nullptr) programs_stack = (wanted->ss_flags & SS_DISABLE) == 0 ? *wanted : stack_t{};
  if (before != nullptr && own_stack != nullptr && before->ss_sp == own_stack) {
    *before = {nullptr, SS_DISABLE, 0};
  }
  return 0;
}

}  // namespace strait::sampling
