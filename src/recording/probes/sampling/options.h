#pragma once

#include <atomic>
#include <cstdint>

#include "recording/record/pause.h"

namespace strait::sampling {

// Samples reach the log this often, so this much is lost when the process is killed.
inline constexpr int64_t kLogPeriodNs = 50'000'000;

// Set once, before anything is sampled. A period of 0 turns its kind of sample off.
struct Options {
  int64_t stack_period_ns;
  int64_t later_stack_period_ns;  // for a thread that has run for a while
  int64_t look_period_ns;         // between looks for sleep, which only real time has
  int64_t process_period_ns;
  bool is_by_default;  // see format::sampling::kByDefault
  // How a signal is kept from ending a system call. Without timers only Python frames are sampled, by looks.
  bool times_only_user_code;
  bool has_timers;
  uint64_t start_boot_ns;
  uint64_t end_boot_ns;

  [[nodiscard]] bool is_all_by_default() const { return is_by_default && process_period_ns == 0; }
  [[nodiscard]] bool is_real_time() const { return look_period_ns != 0; }
};
inline constinit Options options{};

// From here on the probe makes no system call of its own.
inline constinit std::atomic<bool> has_stepped_aside = false;

void read_options();

// Safe in a signal handler.
inline bool wants_stacks_at(uint64_t boot_ns) {
  return boot_ns >= options.start_boot_ns && boot_ns < options.end_boot_ns && !record::is_paused();
}

}  // namespace strait::sampling
