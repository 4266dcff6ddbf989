#include "recording/probes/sampling/options.h"

#include <sys/utsname.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "recording/format/sampling.h"
#include "recording/record/clock.h"
#include "recording/record/configuration.h"
#include "recording/record/system.h"

namespace strait::sampling {
namespace {

// No program's step is likely to be a multiple of these.
constexpr int64_t kLightStackPeriodNs = 10'310'000;
constexpr int64_t kLightLookPeriodNs = 12'730'000;

// Before Linux 5.10 a timer fires in the kernel's tick, even if that finds the thread on its way to sleep.
// The signal would then end the sleep with EINTR.
bool can_timers_fire_in_system_calls() {
  utsname system{};
  uname(&system);
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  return std::pair(major, std::strtol(rest + 1, nullptr, 10)) < std::pair(5L, 10L);
}

// On such cores the time in user code grows between ticks, so any tick may find that a timer is due.
bool has_tickless_cores() {
  std::array<char, 16> cores{};
  record::read_small_file("/sys/devices/system/cpu/nohz_full", cores);
  return cores[0] >= '0' && cores[0] <= '9';
}

// Linux gives the length of its tick here. A sandbox such as gVisor has none, and fires a thread's timers
// from another thread, whatever the first is doing by then.
bool is_emulated() {
  constexpr long kShortestTickNs = 100'000;
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return tick.tv_nsec < kShortestTickNs;
}

}  // namespace

void read_options() {
  namespace names = format::sampling;
  options.is_by_default = record::number_in(names::kByDefault) != 0;
  options.times_only_user_code = options.is_by_default && can_timers_fire_in_system_calls();
  options.has_timers =
      !options.is_by_default || !(is_emulated() || (options.times_only_user_code && has_tickless_cores()));
  options.process_period_ns = record::number_in(names::kProcessPeriodNs);
  const int64_t duration_ns = record::number_in(names::kDurationNs);
  options.start_boot_ns = record::boot_time_ns() + record::number_in(names::kDelayNs);
  options.end_boot_ns = duration_ns != 0 ? options.start_boot_ns + duration_ns : UINT64_MAX;

  const int64_t period_ns = record::number_in(names::kStackPeriodNs);
  if (period_ns == 0) return;
  const bool slows_down = record::number_in(names::kSlowsDown) != 0;
  options.stack_period_ns = period_ns;
  options.later_stack_period_ns = slows_down ? kLightStackPeriodNs : period_ns;
  if (record::number_in(names::kRealTime) != 0) {
    options.look_period_ns = slows_down ? kLightLookPeriodNs : period_ns;
  }
}

}  // namespace strait::sampling
