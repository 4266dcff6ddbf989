#include "recording/probes/sampling/waiting.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/stack_log.h"
#include "recording/probes/sampling/timer.h"
#include "recording/python/python.h"
#include "recording/record/clock.h"
#include "recording/record/cores.h"
#include "recording/record/messages.h"
#include "recording/record/stacks.h"

namespace strait::sampling {
namespace {

// The watchdog comes up to a tick late. It would miss short sleeps, whose time would go to the long ones.
constexpr int64_t kPeriodsInANap = 4;
constexpr uint64_t kNappingNs = 1'000'000'000;
constexpr uint64_t kLongAsleepNs = 100'000'000;
// Interrupts and the collector's own turn take a thread off its core for less than this.
constexpr int64_t kLeastSleepNs = 100'000;
// A sandbox may count CPU time in steps of this.
constexpr int64_t kCoarsestTickNs = 10'000'000;
// A thread that ran for less than this part of the time only woke to find nothing to do.
constexpr int64_t kWorkDivisor = 50;

Unwinder unwinder;
bool may_open_files = false;
// gVisor has neither of the two files.
bool has_syscall_files = true;
bool has_schedstat_files = true;
bool has_read_syscall_file = false;

bool can_see_sleepers() { return may_open_files && has_syscall_files; }

// From one reading of a thread's clocks to the next.
struct Interval {
  format::ClockPair start;
  format::ClockPair end;
  int64_t ran_ns;

  [[nodiscard]] int64_t length_ns() const { return static_cast<int64_t>(end.boot_ns - start.boot_ns); }
  [[nodiscard]] int64_t off_cpu_ns() const { return length_ns() - ran_ns; }
  [[nodiscard]] format::ClockPair after(int64_t offset_ns) const {
    const double share =
        static_cast<double>(offset_ns) / static_cast<double>(std::max<int64_t>(length_ns(), 1));
    return {start.ticks + static_cast<uint64_t>(share * static_cast<double>(end.ticks - start.ticks)),
            start.boot_ns + offset_ns};
  }
};

void count_queued_time(SampledThread& thread) {
  Waiting& waiting = thread.waiting;
  waiting.unchecked_ns = 0;
  if (!may_open_files || !has_schedstat_files) return;
  const std::optional<record::ThreadTimes> times = record::read_thread_times(thread.tid);
  has_schedstat_files = times || thread.cpu_ns() < 0;
  if (!times) return;
  const int64_t added_ns = times->queued_ns - std::exchange(waiting.seen_queued_ns, times->queued_ns);
  waiting.unrecorded_queued_ns += added_ns;
  waiting.unrecorded_asleep_ns -= added_ns;
}

void log_sleep(SampledThread& thread) {
  Waiting& waiting = thread.waiting;
  if (waiting.stack == 0 || waiting.unrecorded_asleep_ns <= 0) return;
  log_sample(thread, waiting.stack, {waiting.seen_ticks, waiting.seen_boot_ns},
             std::exchange(waiting.unrecorded_asleep_ns, 0), 0);
}

void read_name(SampledThread& thread) {
  std::array<char, 32> text{};
  const size_t length = may_open_files ? thread.read_file("comm", text) : 0;
  if (length == 0) return;
  thread.name = {};
  std::copy_n(text.begin(), std::min(length, thread.name.size()) - 1, thread.name.begin());
}

// Empty if the thread can run. Otherwise the kernel's line ends with its stack pointer and program counter.
Frames walk_sleeper(const SampledThread& thread) {
  std::array<char, 256> text{};
  if (thread.read_file("syscall", text) == 0) {
    has_syscall_files = has_read_syscall_file || thread.cpu_ns() < 0;
    if (has_syscall_files || options.is_by_default) return {};
    record::give_notice(
        "sampling-sleep",
        "cannot read /proc/self/task/TID/syscall, so a sleeping thread has only its Python frames.");
    return {};
  }
  has_read_syscall_file = true;
  std::array<uintptr_t, 2> last{};
  for (char* at = text.data(); (at = std::strchr(at, ' ')) != nullptr;) {
    last = {last[1], std::strtoull(at + 1, &at, 16)};
  }
  return unwinder.walk_other(thread.tid, last[0], last[1]);
}

// The stack at which the thread sleeps, or 0. Its clock shows whether it is on a CPU now, and whether it woke
// while its stack was read.
uint32_t find_sleep(const SampledThread& thread, const Interval& interval) {
  const int64_t cpu_ns = thread.waiting.seen_cpu_ns;
  Frames frames;
  if (can_see_sleepers()) {
    if (interval.off_cpu_ns() < kLeastSleepNs || thread.cpu_ns() != cpu_ns) return 0;
    frames = walk_sleeper(thread);
    if (frames.empty()) return 0;
  } else if (interval.ran_ns != 0 || (thread.waiting.stack == 0 && interval.length_ns() < kCoarsestTickNs)) {
    return 0;
  }
  const python::Capture script = python::capture_other_thread(thread.tid);
  if (frames.empty() && script == 0) return log_unsampled_stack(0);
  return thread.cpu_ns() == cpu_ns ? record::stack_id(frames, python::log_capture(script)) : 0;
}

// Nothing for a thread that has ended.
std::optional<Interval> read_interval(SampledThread& thread) {
  const format::ClockPair now = read_clocks();
  const int64_t cpu_ns = thread.cpu_ns();
  if (cpu_ns < 0) {
    thread.is_ending = true;
    return std::nullopt;
  }
  const Waiting& waiting = thread.waiting;
  return Interval{{waiting.seen_ticks, waiting.seen_boot_ns}, now, cpu_ns - waiting.seen_cpu_ns};
}

void advance(Waiting& waiting, const Interval& interval) {
  waiting.seen_ticks = interval.end.ticks;
  waiting.seen_boot_ns = interval.end.boot_ns;
  waiting.seen_cpu_ns += interval.ran_ns;
  waiting.unrecorded_asleep_ns += interval.off_cpu_ns();
  waiting.unchecked_ns += interval.off_cpu_ns();
  if (interval.ran_ns == 0) return;
  const auto slept_ns = static_cast<int64_t>(interval.end.boot_ns - waiting.ran_boot_ns);
  if (waiting.stack != 0 && slept_ns < kPeriodsInANap * options.look_period_ns) {
    waiting.napped_boot_ns = interval.end.boot_ns;
  }
  waiting.ran_boot_ns = interval.end.boot_ns;
  if (interval.ran_ns * kWorkDivisor >= interval.length_ns()) waiting.worked_boot_ns = interval.end.boot_ns;
}

// The sleep lasted for the interval's time off the CPU, or at most until a sample found the thread running.
// If it sleeps again and there is no such sample, the two sleeps share that time.
void end_sleep(SampledThread& thread, const Interval& interval, bool sleeps_again) {
  Waiting& waiting = thread.waiting;
  int64_t rest_ns = std::min(waiting.unrecorded_asleep_ns, interval.off_cpu_ns());
  const bool is_shared = sleeps_again && !thread.has_entries();
  if (is_shared) rest_ns /= 2;
  if (thread.has_entries()) {
    const RingEntry first = thread.oldest_entry();
    const int64_t awake_ns = sleeps_again ? std::min(interval.ran_ns, first.cpu_ns) / 2 : 0;
    rest_ns = std::min(rest_ns, static_cast<int64_t>(first.at.boot_ns - interval.start.boot_ns) - awake_ns);
  }
  const uint32_t stack = std::exchange(waiting.stack, 0);
  if (rest_ns <= 0) return;
  waiting.unrecorded_asleep_ns -= rest_ns;
  // A little early, so that the sample's time lies in the sleep and not in the call that follows it.
  log_sample(thread, stack, interval.after(is_shared ? 0 : rest_ns - rest_ns / 8), rest_ns, 0);
}

// Without timers, a look is the sample, whether the thread runs or sleeps.
void sample_script(SampledThread& thread, const Interval& interval) {
  Waiting& waiting = thread.waiting;
  advance(waiting, interval);
  waiting.unrecorded_asleep_ns = waiting.stack = 0;
  const uint32_t frame = python::log_capture(python::capture_other_thread(thread.tid));
  if (frame == 0) return;
  if (thread.id == 0) read_name(thread);
  const uint32_t stack = record::stack_id({}, frame);
  const bool is_asleep = interval.ran_ns < interval.length_ns() / 2;
  if (is_asleep) waiting.stack = stack;
  log_sample(thread, stack, interval.end, interval.length_ns(), is_asleep ? 0 : interval.length_ns());
}

void start_balancing(SampledThread& thread, const Interval& interval) {
  Waiting& waiting = thread.waiting;
  count_queued_time(thread);
  waiting = {.seen_ticks = interval.end.ticks,
             .seen_boot_ns = interval.end.boot_ns,
             .worked_boot_ns = interval.end.boot_ns,
             .seen_cpu_ns = waiting.seen_cpu_ns + interval.ran_ns,
             .seen_queued_ns = waiting.seen_queued_ns};
}

}  // namespace

void look_for_sleep(SampledThread& thread) {
  Waiting& waiting = thread.waiting;
  if (!wants_stacks_at(record::boot_time_ns())) {
    log_sleep(thread);
    waiting = {};
    return;
  }
  const std::optional<Interval> interval = read_interval(thread);
  if (!interval) return;
  if (waiting.seen_boot_ns == 0) return start_balancing(thread, *interval);
  if (!options.has_timers) return sample_script(thread, *interval);
  // Where sleepers cannot be seen, clocks are coarse too, and a thread can move on without a change in its
  // own.
  if (waiting.stack != 0 && interval->ran_ns == 0 && can_see_sleepers()) return advance(waiting, *interval);

  log_sleep(thread);
  advance(waiting, *interval);
  const uint32_t stack = find_sleep(thread, *interval);
  if (stack == 0 && waiting.stack == 0) return;
  if (stack == waiting.stack && interval->ran_ns == 0) return;
  count_queued_time(thread);
  if (waiting.stack != 0) end_sleep(thread, *interval, stack != 0);
  if (stack == 0) return;
  if (thread.id == 0 || interval->length_ns() >= kSecondNs) read_name(thread);
  log_ring(thread);
  waiting.stack = stack;
  // Short sleeps that no look saw count for this one. Far more than that is time that a hypervisor took.
  constexpr int64_t kMostIntervalsUnseen = 6;
  if (options.is_by_default) {
    waiting.unrecorded_asleep_ns =
        std::min(waiting.unrecorded_asleep_ns, kMostIntervalsUnseen * interval->length_ns());
  }
}

const SampledThread* only_runner() {
  const SampledThread* runner = nullptr;
  for (const SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    const Waiting& waiting = thread->waiting;
    if (thread->is_replaced || !thread->is_followed_closely) continue;
    if (waiting.stack != 0 && waiting.seen_boot_ns - waiting.ran_boot_ns >= kLongAsleepNs) continue;
    const bool has_just_run = waiting.seen_boot_ns != 0 && waiting.ran_boot_ns == waiting.seen_boot_ns;
    const bool naps = waiting.seen_boot_ns - waiting.napped_boot_ns < kNappingNs;
    if (waiting.stack != 0 || !has_just_run || naps || runner != nullptr) return nullptr;
    runner = thread;
  }
  return runner;
}

void log_real_time(SampledThread& thread) {
  Waiting& waiting = thread.waiting;
  log_sleep(thread);
  if (!thread.has_entries()) return;
  // It has woken since the last look.
  const std::optional<Interval> interval = waiting.stack != 0 ? read_interval(thread) : std::nullopt;
  if (interval) advance(waiting, *interval);
  if (waiting.unchecked_ns >= 10 * kLeastSleepNs) count_queued_time(thread);
  if (interval) end_sleep(thread, *interval, false);
  log_ring(thread);
}

void allow_files(bool is_allowed) { may_open_files = is_allowed; }

}  // namespace strait::sampling
