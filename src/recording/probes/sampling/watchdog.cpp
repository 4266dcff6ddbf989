#include "recording/probes/sampling/watchdog.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/timer.h"

namespace strait::sampling {
namespace {

std::atomic<int> timer = kNoTimer;
std::atomic<const SampledThread*> watched = nullptr;
std::atomic<int64_t> known_off_cpu_ns = 0;
std::atomic<uint32_t> has_run_out = 0;

}  // namespace

bool start_watching(const SampledThread& runner) {
  if (timer == kNoTimer) timer = make_timer(CLOCK_MONOTONIC, own_tid(), nullptr);
  if (timer == kNoTimer) return false;
  known_off_cpu_ns = static_cast<int64_t>(runner.waiting.seen_boot_ns) - runner.waiting.seen_cpu_ns;
  set_timer(timer, options.look_period_ns, 0);
  watched = &runner;
  return true;
}

void wait_for_next_turn(int64_t duration_ns) {
  const timespec duration = as_timespec(std::max<int64_t>(duration_ns, 0));
  syscall(SYS_futex, &has_run_out, FUTEX_WAIT_PRIVATE, 0, &duration);
  has_run_out = 0;
  watched = nullptr;
}

void end_wait() {
  has_run_out = 1;
  syscall(SYS_futex, &has_run_out, FUTEX_WAKE_PRIVATE, 1);
}

void remove_watchdog() {
  if (const int old = timer.exchange(kNoTimer); old != kNoTimer) delete_timer(old);
}

void forget_watchdog() {
  timer = kNoTimer;
  watched = nullptr;
}

void note_running(const SampledThread& thread, int64_t ran_ns, int64_t off_cpu_ns) {
  const SampledThread* const runner = watched;
  if (runner == nullptr || !thread.is_followed_closely) return;
  // Interrupts, and the collector's own turn, are not sleep.
  const int64_t slack_ns = options.look_period_ns / 16;
  if (runner != &thread || off_cpu_ns - known_off_cpu_ns.exchange(off_cpu_ns) > slack_ns) {
    watched = nullptr;
    return;
  }
  // Samples come with the kernel's ticks, which may be further apart than the period.
  set_timer(timer, std::max(ran_ns, options.look_period_ns) * 5 / 4, 0);
}

void note_new_thread() {
  if (!options.is_by_default) watched = nullptr;
}

void note_watchdog_signal() { has_run_out = 1; }

}  // namespace strait::sampling
