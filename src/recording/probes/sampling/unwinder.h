// Walks a call stack. No stack, however damaged, makes it fault.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "recording/probes/sampling/unwind_rule.h"

namespace strait::sampling {

// A deeper stack loses its outermost frames.
inline constexpr size_t kMostFrames = 512;

// Changes when a library may have been unloaded.
extern std::atomic<uint32_t> code_generation;

// Return addresses, innermost first. An interrupted instruction is given as its address plus 1.
using Frames = std::span<const uintptr_t>;

// For one thread at a time. Zeroed pages are a valid one.
class Unwinder {
 public:
  // For a signal handler. It may change errno.
  Frames walk_own(const ucontext_t& context);
  // Of another thread of this process, which may run on, or end, at any time.
  Frames walk_other(pid_t tid, uintptr_t stack_pointer, uintptr_t pc);

 private:
  class Walk;

  struct Cached {
    uintptr_t address;
    UnwindRule rule;
  };

  const UnwindRule& rule_at(uintptr_t address);

  uint32_t generation_;
  std::array<Cached, 512> cache_;
  std::array<uintptr_t, kMostFrames> frames_;
  std::array<uint8_t, 4096> page_;  // a copy from another thread's stack
};

}  // namespace strait::sampling
