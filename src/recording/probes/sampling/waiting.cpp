#include "recording/probes/sampling/waiting.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/stack_log.h"
#include "recording/record/messages.h"
#include "recording/record/stacks.h"

namespace strait::sampling {
namespace {

// The watchdog comes up to a tick late. It would miss short sleeps, whose time would go to the long ones.
constexpr int64_t kPeriodsInANap = 4;
constexpr uint64_t kNappingNs = 1'000'000'000;
constexpr uint64_t kLongAsleepNs = 100'000'000;

Unwinder unwinder;

void count_queued_time(SampledThread& thread) {
  std::array<char, 96> text{};
  thread.read_file("schedstat", text);
  const char* second = std::strchr(text.data(), ' ');
  if (second == nullptr) return;
  const int64_t queued_ns = std::strtoll(second, nullptr, 10);
  const int64_t added_ns = queued_ns - std::exchange(thread.waiting.seen_queued_ns, queued_ns);
  thread.waiting.unrecorded_queued_ns += added_ns;
  thread.waiting.unrecorded_asleep_ns -= added_ns;
}

void log_sleep(SampledThread& thread) {
  Waiting& waiting = thread.waiting;
  if (waiting.stack == 0 || waiting.unrecorded_asleep_ns <= 0) return;
  log_sample(thread, waiting.stack, waiting.last_asleep, std::exchange(waiting.unrecorded_asleep_ns, 0), 0);
}

void read_name(SampledThread& thread) {
  std::array<char, 32> text{};
  const size_t length = thread.read_file("comm", text);
  if (length == 0) return;
  thread.name = {};
  std::copy_n(text.begin(), std::min(length, thread.name.size()) - 1, thread.name.begin());
}

// Empty if the thread can run. Otherwise the kernel's line ends with its stack pointer and program counter.
Frames walk_sleeper(const SampledThread& thread) {
  std::array<char, 256> text{};
  if (thread.read_file("syscall", text) == 0) {
    static bool said = false;
    if (thread.cpu_ns() < 0 || std::exchange(said, true)) return {};
    record::give_notice(
        "sampling-sleep",
        "cannot read /proc/self/task/TID/syscall, so threads are not sampled while they sleep.");
    return {};
  }
  std::array<uintptr_t, 2> last{};
  for (char* at = text.data(); (at = std::strchr(at, ' ')) != nullptr;) {
    last = {last[1], std::strtoull(at + 1, &at, 16)};
  }
  return unwinder.walk_other(thread.tid, last[0], last[1]);
}

}  // namespace

void look_for_sleep(SampledThread& thread) {
  Waiting& waiting = thread.waiting;
  const format::ClockPair now = read_clocks();
  const int64_t cpu_ns = thread.cpu_ns();
  if (cpu_ns < 0 || thread.is_replaced) return;
  if (waiting.seen_boot_ns == 0 || !wants_stacks_at(now.boot_ns)) {
    log_real_time(thread);
    waiting = {};
    if (!wants_stacks_at(now.boot_ns)) return;
    count_queued_time(thread);
    waiting = {.seen_boot_ns = now.boot_ns, .seen_cpu_ns = cpu_ns, .seen_queued_ns = waiting.seen_queued_ns};
    return;
  }
  const int64_t ran_ns = cpu_ns - std::exchange(waiting.seen_cpu_ns, cpu_ns);
  if (ran_ns != 0) {
    log_sleep(thread);
    const auto slept_ns = static_cast<int64_t>(now.boot_ns - waiting.ran_boot_ns);
    if (std::exchange(waiting.stack, 0) != 0 && slept_ns < kPeriodsInANap * options.stack_period_ns) {
      waiting.napped_boot_ns = now.boot_ns;
    }
    waiting.ran_boot_ns = now.boot_ns;
  }
  waiting.unrecorded_asleep_ns +=
      static_cast<int64_t>(now.boot_ns - std::exchange(waiting.seen_boot_ns, now.boot_ns)) - ran_ns;
  waiting.last_asleep = now;
  if (waiting.stack != 0 || waiting.unrecorded_asleep_ns < options.stack_period_ns / 2) return;
  // Its clock shows whether it is on a CPU now, and whether it woke while its stack was read.
  if (thread.cpu_ns() != cpu_ns) return;
  const Frames frames = walk_sleeper(thread);
  if (frames.empty() || thread.cpu_ns() != cpu_ns) return;
  count_queued_time(thread);
  if (thread.id == 0 || ran_ns != 0) read_name(thread);
  log_ring(thread);
  waiting.stack = record::stack_id(frames);
}

const SampledThread* only_runner() {
  const SampledThread* runner = nullptr;
  for (const SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    const Waiting& waiting = thread->waiting;
    if (thread->is_replaced) continue;
    if (waiting.stack != 0 && waiting.seen_boot_ns - waiting.ran_boot_ns >= kLongAsleepNs) continue;
    const bool has_just_run = waiting.seen_boot_ns != 0 && waiting.ran_boot_ns == waiting.seen_boot_ns;
    const bool naps = waiting.seen_boot_ns - waiting.napped_boot_ns < kNappingNs;
    if (waiting.stack != 0 || !has_just_run || naps || runner != nullptr) return nullptr;
    runner = thread;
  }
  return runner;
}

void log_real_time(SampledThread& thread) {
  log_sleep(thread);
  if (thread.written_entries == thread.read_entries) return;
  if (thread.waiting.seen_boot_ns != 0) count_queued_time(thread);
  log_ring(thread);
}

}  // namespace strait::sampling
