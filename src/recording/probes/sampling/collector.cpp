#include "recording/probes/sampling/collector.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "recording/format/sampling.h"
#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/process_counters.h"
#include "recording/probes/sampling/stack_log.h"
#include "recording/probes/sampling/timer.h"
#include "recording/probes/sampling/unsampled.h"
#include "recording/probes/sampling/waiting.h"
#include "recording/probes/sampling/watchdog.h"
#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/thread_log.h"
#include "recording/record/ticker.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): ThreadSanitizer ends a forked child that starts a thread
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();

namespace strait::sampling {
namespace {

// This much is lost when the process is killed.
constexpr int64_t kLogPeriodNs = 50'000'000;
// The collector may hang in a filesystem, and the program must not hang with it.
constexpr int kPatienceSeconds = 2;

// What is due once in a period, on a thread that wakes at least as often.
struct Schedule {
  int64_t due_ns;

  bool is_due(int64_t now_ns, int64_t period_ns) {
    if (period_ns == 0 || now_ns < due_ns) return false;
    due_ns = std::max(due_ns + period_ns, now_ns);
    return true;
  }
};

struct Collector {
  pid_t pid = 0;
  // Not a Mutex, under which nothing can be recorded.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pid_t tid = 0;  // these are accessed atomically
  bool is_wanted = false;
  int unloading = 0;
  bool shares_descriptors = false;
  bool has_log = false;
  bool has_finished = false;
  Schedule logging{};
  Schedule looking{};
  Schedule counting{};
};

constinit Collector collector;
bool has_started = false;
bool samples_stacks = false;
pthread_key_t first_thread_key;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_collecting = false;

int64_t looking_period_ns() { return options.real_time ? options.stack_period_ns : 0; }

int64_t waking_period_ns() {
  int64_t shortest_ns = kLogPeriodNs;
  for (const int64_t period_ns : {looking_period_ns(), options.process_period_ns}) {
    if (period_ns != 0) shortest_ns = std::min(shortest_ns, period_ns);
  }
  return shortest_ns;
}

bool is_on_alternate_stack() {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

// False in the child of a vfork, and in a signal handler that interrupted the recorder.
bool lock() {
  if (collector.pid != getpid() || is_collecting || record::Locked::any_by_this_thread()) return false;
  if (const auto* log = record::ThreadLog::existing(); log != nullptr && log->is_being_written()) {
    return false;
  }
  timespec limit{};
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += kPatienceSeconds;
  is_collecting = true;
  is_collecting = pthread_mutex_timedlock(&collector.mutex, &limit) == 0;
  return is_collecting;
}

void unlock() {
  pthread_mutex_unlock(&collector.mutex);
  is_collecting = false;
}

// A shell or a launcher makes no traced call and mostly waits. Its samples stay in the rings meanwhile.
bool takes_part_in_work() {
  constexpr int64_t kLeastCpuNs = 250'000'000;
  return !options.is_by_default || record::has_process_log() ||
         record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) >= kLeastCpuNs;
}

void log_thread(SampledThread& thread) {
  (options.real_time ? log_real_time : log_ring)(thread);
  take_unsampled(thread);
}

void log_threads() {
  release_ended_threads([](SampledThread& thread) {
    log_thread(thread);
    note_ended_thread(thread);
  });
  for (SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    log_thread(*thread);
  }
}

void log_all_threads(Occasion occasion) {
  const bool is_last = occasion != Occasion::kUnloading;
  for (SampledThread* thread = sampled_threads(); is_last && thread != nullptr; thread = thread->next) {
    if (!thread->is_replaced) thread->set_aside_rest();
  }
  log_threads();
  if (is_last) count_time_outside_threads();
  log_all_unsampled();
  if (occasion == Occasion::kExec) hand_over_cpu_time();
}

// The files that the collector opens would otherwise take numbers that the program expects to get, or has
// just closed. Linux before 5.9 refuses.
void leave_descriptors() {
  constexpr long kCloseRange = 436;
  constexpr unsigned kUnshare = 2;
  if (!collector.shares_descriptors) syscall(kCloseRange, 0, ~0U, kUnshare);
}

void do_what_is_due() {
  const int64_t now_ns = record::read_clock_ns(CLOCK_MONOTONIC) + waking_period_ns() / 2;
  const bool is_working = takes_part_in_work();
  if (is_working && collector.looking.is_due(now_ns, looking_period_ns()) &&
      std::atomic_ref(collector.unloading) == 0) {
    for (SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
      look_for_sleep(*thread);
    }
  }
  if (samples_stacks && collector.logging.is_due(now_ns, kLogPeriodNs) && is_working) {
    log_threads();
    count_time_outside_threads();
    log_due_unsampled();
    find_other_threads();
  }
  if (collector.counting.is_due(now_ns, options.process_period_ns)) sample_process_counters(true);
  collector.has_log |= record::ThreadLog::existing() != nullptr;
}

// Not an exit handler: registering one takes a lock that the child of a fork may have inherited.
[[gnu::destructor]] void finish() {
  const Collected collected(Occasion::kExit);
  if (collected.holds_lock()) collector.has_finished = true;
}

// False unless the next look can wait.
bool collect_once() {
  if (!std::atomic_ref(collector.is_wanted) || !lock()) return false;
  const SampledThread* runner = nullptr;
  if (!collector.has_finished) {
    do_what_is_due();
    if (looking_period_ns() == waking_period_ns()) runner = only_runner();
  }
  const bool is_watching = runner != nullptr && start_watching(*runner);
  unlock();
  return is_watching;
}

void collect(bool /*last*/) {
  if (std::atomic_ref(collector.tid).exchange(own_tid()) == 0) leave_descriptors();
  while (collect_once()) {
    const int64_t counting_ns = options.process_period_ns != 0 ? collector.counting.due_ns : INT64_MAX;
    wait_while_it_runs(std::min(collector.logging.due_ns, counting_ns));
  }
  if (std::atomic_ref(collector.is_wanted)) return;
  remove_watchdog();
  record::stop_repeating();
}

// After pthread_exit in main, the collector may be the last thread. It then runs the exit handlers, which
// need the program's descriptors.
void outlive_first_thread(void* /*unused*/) {
  if (!stop_collector()) return;
  collector.shares_descriptors = true;
  start_collector();
}

void start_process() {
  const int64_t now_ns = record::read_clock_ns(CLOCK_MONOTONIC);
  collector.pid = getpid();
  collector.logging.due_ns = now_ns + kLogPeriodNs;
  collector.counting.due_ns = now_ns + std::min(options.process_period_ns, 2 * kLogPeriodNs);
  start_process_counters();
  pthread_setspecific(first_thread_key, &collector);
  start_collector();
}

void read_options() {
  namespace names = format::sampling;
  const uint64_t start_ns = record::boot_time_ns() + record::number_in(names::kDelayNs);
  const int64_t duration_ns = record::number_in(names::kDurationNs);
  options = {.stack_period_ns = record::number_in(names::kStackPeriodNs),
             .process_period_ns = record::number_in(names::kProcessPeriodNs),
             .real_time = record::number_in(names::kRealTime) != 0,
             .is_by_default = record::number_in(names::kByDefault) != 0,
             .start_boot_ns = start_ns,
             .end_boot_ns = duration_ns != 0 ? start_ns + duration_ns : UINT64_MAX};
}

bool has_work() {
  return (options.stack_period_ns != 0 || options.process_period_ns != 0) &&
         record::configuration().log_folder[0] != '\0';
}

void forget_parent() {
  collector = {};
  is_collecting = false;
  forget_threads();
  forget_stacks();
  forget_unsampled();
  forget_watchdog();
}

}  // namespace

bool start_once() {
  // No other thread exists yet: this runs before main, and before the first pthread_create.
  if (std::exchange(has_started, true)) return samples_stacks;
  const record::Undisturbed undisturbed;
  read_options();
  if (!has_work()) return false;
  pthread_key_create(&first_thread_key, outlive_first_thread);
  pthread_atfork(nullptr, nullptr, forget_parent);
  // The collector waits here until the handler is in place.
  pthread_mutex_lock(&collector.mutex);
  start_process();
  samples_stacks = options.stack_period_ns != 0 && install_handler();
  if (samples_stacks) {
    start_sampling(own_tid());
    start_counting_unsampled();
  }
  pthread_mutex_unlock(&collector.mutex);
  if (options.stack_period_ns != 0 && !samples_stacks) {
    record::give_notice("sampling", "call stacks are not sampled, because the C library is not glibc.");
  }
  return samples_stacks;
}

void start_in_child() {
  if (!has_work() || __tsan_init != nullptr) return;
  const record::Undisturbed undisturbed;
  if (samples_stacks) start_sampling(own_tid());
  start_process();
}

Collected::Collected(Occasion occasion) {
  const record::Undisturbed undisturbed;
  // Logging needs more room than such a stack may have.
  holds_lock_ = !is_on_alternate_stack() && lock();
  if (!holds_lock_) return;
  const record::Uninterrupted uninterrupted;
  if (samples_stacks && takes_part_in_work()) log_all_threads(occasion);
  const bool has_log = collector.has_log || record::ThreadLog::existing() != nullptr;
  if (occasion != Occasion::kExit || !has_log) return;
  if (options.process_period_ns != 0) sample_process_counters(false);
  record::define_clock();
}

Collected::~Collected() {
  if (holds_lock_) unlock();
}

Unloading::Unloading() {
  ++std::atomic_ref(collector.unloading);
  const Collected collected(Occasion::kUnloading);
}

Unloading::~Unloading() {
  record::forget_unloaded_code();
  // Samples in its destructors would otherwise wait in the rings for the next library at that address.
  const Collected collected(Occasion::kUnloading);
  --std::atomic_ref(collector.unloading);
}

bool has_collectors_capabilities() {
  const record::Undisturbed undisturbed;
  const auto capabilities = [](pid_t tid) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, tid};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    syscall(SYS_capget, &header, sets.data());
    return std::pair(sets[0].effective, sets[1].effective);
  };
  // One that has only just started has not told its id.
  const pid_t tid = std::atomic_ref(collector.tid);
  return tid != 0 && capabilities(tid) == capabilities(0);
}

bool stop_collector() {
  if (collector.pid != getpid() || !std::atomic_ref(collector.is_wanted).exchange(false)) return false;
  const record::Undisturbed undisturbed;
  for (int waited_ms = 0; waited_ms < 1000 * kPatienceSeconds; ++waited_ms) {
    const pid_t tid = std::atomic_ref(collector.tid);
    if (tid != 0 && syscall(SYS_tgkill, collector.pid, tid, 0) != 0) break;
    usleep(1000);
  }
  return true;
}

void start_collector() {
  std::atomic_ref(collector.tid).store(0);
  std::atomic_ref(collector.is_wanted).store(true);
  record::repeat(waking_period_ns(), collect, nullptr);
}

}  // namespace strait::sampling
