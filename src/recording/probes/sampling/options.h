#pragma once

#include <cstdint>

#include "recording/record/pause.h"

namespace strait::sampling {

// Set once, before anything is sampled. A period of 0 turns its kind of sample off.
struct Options {
  int64_t stack_period_ns;
  int64_t process_period_ns;
  bool real_time;
  bool is_by_default;
  uint64_t start_boot_ns;
  uint64_t end_boot_ns;
};
inline constinit Options options{};

// Safe in a signal handler.
inline bool wants_stacks_at(uint64_t boot_ns) {
  return boot_ns >= options.start_boot_ns && boot_ns < options.end_boot_ns && !record::is_paused();
}

}  // namespace strait::sampling
