#pragma once

#include <cstdint>

#include "recording/format/layout.h"

namespace strait::record {

extern format::ClockKind clock_kind;

uint64_t boot_time_ns();

[[gnu::always_inline]] inline uint64_t now_ticks() {
#if defined(__x86_64__)
  if (clock_kind == format::ClockKind::kTsc) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
#endif
  return boot_time_ns();
}

// Reads the time-stamp counter whichever clock is chosen later, so that a process's start can be noted first.
format::ClockPair read_tsc_pair();
format::ClockPair read_clock_pair();

// `wish` is "tsc", "system" or anything else for the TSC where it can be trusted.
void choose_clock(const char* wish);

}  // namespace strait::record
