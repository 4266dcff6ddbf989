#include "recording/probes/sampling/unsampled.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <tuple>
#include <utility>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/stack_log.h"
#include "recording/record/clock.h"
#include "recording/record/configuration.h"
#include "recording/record/system.h"

namespace strait::sampling {
namespace {

// A pool waits this long after its first sample for others, and gathers this much time without any.
constexpr uint64_t kPatienceNs = 1'000'000'000;
constexpr int64_t kMostWithoutSampleNs = 250'000'000;
constexpr int64_t kWorthALogNs = 20'000'000;

struct FirstSample {
  uint32_t stack;
  format::ClockPair at;
  int64_t cpu_ns;
};

// What the threads of one start routine have run, and waited, outside their samples.
struct Pool {
  uintptr_t routine;
  int64_t cpu_ns;
  int64_t waited_ns;
  size_t count;
  std::array<FirstSample, 64> samples;

  [[nodiscard]] bool is_empty() const { return cpu_ns == 0 && waited_ns == 0 && count == 0; }
};

// The first is for the time that has no start routine.
std::array<Pool, 32> pools;
// The process's CPU time that is in a pool, or in a thread that has been freed, or was an earlier program's.
int64_t settled_cpu_ns = 0;

// Raises the lighter samples towards the mean.
void share_among_samples(Pool& pool) {
  const std::span samples(pool.samples.data(), std::exchange(pool.count, 0));
  if (samples.empty()) return;
  int64_t whole_ns = pool.cpu_ns;
  for (const FirstSample& sample : samples) whole_ns += sample.cpu_ns;
  const int64_t mean_ns = whole_ns / std::ssize(samples);
  int64_t lacking_ns = 0;
  for (const FirstSample& sample : samples) lacking_ns += std::max<int64_t>(mean_ns - sample.cpu_ns, 0);
  for (const FirstSample& sample : samples) {
    const int64_t lack_ns = mean_ns - sample.cpu_ns;
    if (lack_ns <= 0 || lacking_ns == 0 || pool.cpu_ns == 0) continue;
    const auto share_ns = static_cast<int64_t>(
        static_cast<double>(pool.cpu_ns) * static_cast<double>(lack_ns) / static_cast<double>(lacking_ns));
    log_amount(sample.stack, sample.at, share_ns, share_ns);
    pool.cpu_ns -= share_ns;
    lacking_ns -= lack_ns;
  }
}

void log_pool(Pool& pool) {
  share_among_samples(pool);
  const int64_t cpu_ns = std::exchange(pool.cpu_ns, 0);
  const int64_t time_ns = cpu_ns + std::exchange(pool.waited_ns, 0);
  if (time_ns != 0 && options.has_timers) {
    log_amount(log_unsampled_stack(pool.routine), read_clocks(), time_ns, cpu_ns);
  }
}

Pool& pool_of(uintptr_t routine) {
  if (routine == 0) return pools[0];
  const std::span others = std::span(pools).subspan(1);
  auto pool = std::ranges::find(others, routine, &Pool::routine);
  if (pool != others.end()) return *pool;
  pool = std::ranges::find_if(others, &Pool::is_empty);
  if (pool == others.end()) pool = std::ranges::max_element(others, {}, &Pool::count);
  log_pool(*pool);
  pool->routine = routine;
  return *pool;
}

// A link, because it takes no descriptor and no room.
const char* handover_link() {
  static std::array<char, PATH_MAX + 32> path;
  std::snprintf(path.data(), path.size(), "%s/cpu-ns-%d", record::configuration().log_folder.data(),
                getpid());
  return path.data();
}

}  // namespace

void start_counting_unsampled() {
  std::array<char, 32> text{};
  if (readlink(handover_link(), text.data(), text.size() - 1) > 0) {
    // An earlier process with this id may have left it.
    settled_cpu_ns = std::min<int64_t>(std::strtoll(text.data(), nullptr, 10),
                                       record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  }
  count_time_outside_threads();
}

void note_first_sample(const SampledThread& thread, uint32_t stack, const RingEntry& entry) {
  if (thread.routine == 0 || stack == 0) return;
  Pool& pool = pool_of(thread.routine);
  if (pool.count == pool.samples.size()) log_pool(pool);
  pool.samples[pool.count++] = {stack, entry.at, entry.cpu_ns};
}

void take_unsampled(SampledThread& thread) {
  if (thread.unsampled_cpu_ns == 0 || thread.is_duplicate()) return;
  pool_of(thread.routine).cpu_ns += thread.unsampled_cpu_ns.exchange(0);
}

void note_ended_thread(const SampledThread& thread) {
  if (thread.is_duplicate()) return;
  settled_cpu_ns += thread.sampled_cpu_ns - thread.first_cpu_ns;
  const Waiting& waiting = thread.waiting;
  if (waiting.seen_boot_ns == 0 || thread.end_boot_ns == 0) return;
  const int64_t waited_ns = waiting.unrecorded_asleep_ns + waiting.unrecorded_queued_ns +
                            static_cast<int64_t>(thread.end_boot_ns - waiting.seen_boot_ns) -
                            (thread.sampled_cpu_ns - waiting.seen_cpu_ns);
  if (waited_ns > 0) pool_of(thread.routine).waited_ns += waited_ns;
}

void count_time_outside_threads() {
  // The process's clock is read first, so what runs meanwhile is counted later, and never twice.
  int64_t outside_ns = record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - settled_cpu_ns;
  for (const SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    if (thread->is_duplicate()) continue;
    const int64_t cpu_ns = thread->is_replaced ? 0 : thread->cpu_ns();
    outside_ns -= std::max(cpu_ns, thread->sampled_cpu_ns.load()) - thread->first_cpu_ns;
  }
  if (outside_ns <= 0) return;
  settled_cpu_ns += outside_ns;
  if (wants_stacks_at(record::boot_time_ns())) pools[0].cpu_ns += outside_ns;
}

void log_due_unsampled() {
  const uint64_t now_ns = record::boot_time_ns();
  if (pools[0].cpu_ns >= kWorthALogNs) log_pool(pools[0]);
  const int64_t most_ns = std::max(kMostWithoutSampleNs, 16 * options.stack_period_ns);
  for (Pool& pool : pools) {
    const bool is_due = pool.count != 0 ? now_ns - pool.samples[0].at.boot_ns >= kPatienceNs
                                        : pool.cpu_ns + pool.waited_ns >= most_ns;
    if (is_due) log_pool(pool);
  }
}

void log_all_unsampled() {
  int64_t whole_ns = 0;
  for (const Pool& pool : pools) whole_ns += pool.cpu_ns + pool.waited_ns;
  if (has_logged_samples() || whole_ns >= kWorthALogNs) {
    for (Pool& pool : pools) log_pool(pool);
    return;
  }
  for (Pool& pool : std::span(pools).subspan(1)) {
    pools[0].cpu_ns += std::exchange(pool.cpu_ns, 0);
    pools[0].waited_ns += std::exchange(pool.waited_ns, 0);
  }
}

void hand_over_cpu_time() {
  if (!has_logged_samples()) return;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%ld", record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  const char* link = handover_link();
  unlink(link);
  std::ignore = symlink(text.data(), link);
}

void forget_unsampled() {
  for (Pool& pool : pools) {
    // Most were never used, and a write would copy their pages.
    if (!pool.is_empty()) pool = {};
  }
  settled_cpu_ns = 0;
}

}  // namespace strait::sampling
