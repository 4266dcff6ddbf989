// Walks a call stack. No stack, however damaged, makes it fault.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <array>
#include <cstdint>
#include <span>

#include "recording/record/unwind_rule.h"

namespace strait::record {

#if defined(__x86_64__)
inline constexpr bool kCanUnwind = true;
#else
inline constexpr bool kCanUnwind = false;
#endif

// A deeper stack loses its outermost frames.
inline constexpr size_t kMostFrames = 512;

// Return addresses, innermost first. An interrupted instruction is given as its address plus 1.
using Frames = std::span<const uintptr_t>;

struct StackWord {
  const uintptr_t* at;
  uintptr_t value;

  bool operator==(const StackWord&) const = default;
};

// Leaving a frame takes its return address, and may take a saved register and a word that it points to.
inline constexpr size_t kMostWords = 3 * kMostFrames;

// For one thread at a time. Zeroed pages are a valid one.
class Unwinder {
 public:
  // For a signal handler.
  Frames walk_own(const ucontext_t& context);
  // Of another thread of this process, which may run on, or end, at any time.
  Frames walk_other(pid_t tid, uintptr_t stack_pointer, uintptr_t pc);

  struct Exact {
    Frames frames;
    size_t words;        // how many decided them
    bool is_repeatable;  // the same words mean the same frames, which is not so in a signal handler
  };
  // Of the calling thread, from the frame pointer of a function that is still running. It never guesses, and
  // so ends at code that has no tables. It gives the words of the stack that it relied on, in their order.
  Exact walk_exactly(uintptr_t frame, std::span<StackWord, kMostWords> words);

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

}  // namespace strait::record
