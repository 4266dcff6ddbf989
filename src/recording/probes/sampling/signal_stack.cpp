#include "recording/probes/sampling/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "recording/record/system.h"

namespace strait::sampling {
namespace {

// The program's own handlers run here too, if they ask for an alternate stack that it never set.
constexpr size_t kStackBytes = size_t{256} << 10U;
constexpr size_t kGuardBytes = 4096;

[[gnu::tls_model("initial-exec")]] constinit thread_local void* own_stack = nullptr;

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
  stack_t stack{};
  if (syscall(SYS_sigaltstack, nullptr, &stack) != 0) return false;
  if ((stack.ss_flags & SS_DISABLE) == 0) return stack.ss_size >= least_stack_bytes();
  own_stack = static_cast<char*>(pages) - kStackBytes;
  stack = {own_stack, 0, kStackBytes};
  return syscall(SYS_sigaltstack, &stack, nullptr) == 0;
}

int change_signal_stack(const stack_t* wanted, stack_t* before) {
  if (syscall(SYS_sigaltstack, wanted, before) != 0) return -1;
  if (before != nullptr && own_stack != nullptr && before->ss_sp == own_stack) {
    *before = {nullptr, SS_DISABLE, 0};
  }
  return 0;
}

}  // namespace strait::sampling
