#include "recording/probes/sampling/collector.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "recording/probes/sampling/descriptors.h"
#include "recording/probes/sampling/looks.h"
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

namespace strait::sampling {
namespace {

// A process that makes no traced call has a log once it has run this long.
constexpr int64_t kLeastWorkNs = 250'000'000;
// The collector may hang in a filesystem, and the program must not hang with it.
constexpr int kPatienceSeconds = 2;

// What is due once in a period, on a thread that wakes at least as often.
struct Schedule {
  int64_t due_ns;

  bool is_due(int64_t now_ns, int64_t period_ns) {
    // What is nearly due shares this waking.
    if (period_ns == 0 || now_ns + period_ns / 4 < due_ns) return false;
    due_ns = std::max(due_ns + period_ns, now_ns + period_ns / 2);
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
  bool has_chosen_descriptors = false;
  bool is_working = false;
  bool has_log = false;
  bool has_finished = false;
  int64_t start_ns = 0;
  Schedule logging{};
  Schedule balancing{};
  Schedule counting{};
};

constinit Collector collector;
bool has_started = false;
bool samples_stacks = false;
bool waits_for_a_thread = false;  // see may_start_in_child
std::atomic<bool> has_made_threads = false;
pthread_key_t first_thread_key;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_collecting = false;

int64_t now_ns() { return static_cast<int64_t>(record::boot_time_ns()); }

int64_t shortest_period_ns() {
  int64_t shortest_ns = kLogPeriodNs;
  for (const int64_t period_ns : {options.look_period_ns, options.process_period_ns}) {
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

// As a shell or make does.
bool leaves_work_to_children(int64_t own_cpu_ns) {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  const int64_t seconds = children.ru_utime.tv_sec + children.ru_stime.tv_sec;
  return seconds * kSecondNs + (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000 > own_cpu_ns;
}

// Until then its samples stay in the rings.
bool takes_part_in_work() {
  if (collector.is_working) return true;
  const int64_t cpu_ns = record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  collector.is_working = !options.is_all_by_default() || record::has_process_log() ||
                         (cpu_ns >= kLeastWorkNs && !leaves_work_to_children(cpu_ns));
  return collector.is_working;
}

void log_thread(SampledThread& thread) {
  (options.is_real_time() ? log_real_time : log_ring)(thread);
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
    if (thread->is_replaced) continue;
    if (thread->is_followed_closely && std::atomic_ref(collector.unloading) == 0) look_for_sleep(*thread);
    thread->set_aside_rest();
  }
  log_threads();
  if (is_last) count_time_outside_threads();
  log_all_unsampled();
  if (occasion == Occasion::kExec) hand_over_cpu_time();
}

// It reads every thread's clock.
int64_t balancing_period_ns() {
  int64_t period_ns = kLogPeriodNs;
  for (const SampledThread* thread = sampled_threads(); options.is_by_default && thread != nullptr;
       thread = thread->next) {
    period_ns += 4 * kLogPeriodNs;
  }
  return period_ns;
}

void log_what_is_due(int64_t now_ns) {
  log_threads();
  if (collector.balancing.is_due(now_ns, balancing_period_ns())) count_time_outside_threads();
  log_due_unsampled();
  // Such a thread may have none of the storage that libc gives its own.
  if (!options.is_by_default) find_other_threads();
}

// Returns when the next thing is due.
int64_t do_what_is_due(int64_t now_ns) {
  if (!takes_part_in_work()) {
    release_ended_threads([](SampledThread& /*thread*/) {});
    return now_ns + std::clamp((now_ns - collector.start_ns) / 8, shortest_period_ns(), 2 * kLogPeriodNs);
  }
  if (!std::exchange(collector.has_chosen_descriptors, true)) {
    const bool has_left = !collector.shares_descriptors && leave_descriptors();
    allow_files(has_left || !options.is_by_default);
  }
  const bool looks = has_something_to_look_for() && std::atomic_ref(collector.unloading) == 0;
  const int64_t look_ns = looks ? look_closely(now_ns) : INT64_MAX;
  if (collector.logging.is_due(now_ns, kLogPeriodNs) && samples_stacks) {
    if (looks) look_at_others(now_ns);
    log_what_is_due(now_ns);
  }
  if (collector.counting.is_due(now_ns, options.process_period_ns)) sample_process_counters(true);
  collector.has_log |= record::ThreadLog::existing() != nullptr;

  int64_t next_ns = collector.logging.due_ns;
  if (options.process_period_ns != 0) next_ns = std::min(next_ns, collector.counting.due_ns);
  if (look_ns >= next_ns) return next_ns;
  const SampledThread* runner = options.has_timers ? only_runner() : nullptr;
  return runner != nullptr && start_watching(*runner) ? next_ns : look_ns;
}

// Not an exit handler: registering one takes a lock that the child of a fork may have inherited.
[[gnu::destructor]] void finish() {
  const Collected collected(Occasion::kExit);
  if (collected.holds_lock()) collector.has_finished = true;
}

// 0 if there is no next turn to wait for.
int64_t collect_once() {
  if (!std::atomic_ref(collector.is_wanted) || !lock()) return 0;
  const int64_t next_ns = collector.has_finished ? 0 : do_what_is_due(now_ns());
  unlock();
  return next_ns;
}

// It returns now and then, so that its thread can notice when the program's have all ended.
void collect(bool /*last*/) {
  std::atomic_ref(collector.tid).store(own_tid());
  // A short process then ends without a turn.
  if (const int64_t rest_ns = collector.start_ns + shortest_period_ns() - now_ns();
      rest_ns > 0 && options.is_all_by_default()) {
    wait_for_next_turn(rest_ns);
  }
  const int64_t until_ns = now_ns() + (collector.shares_descriptors ? 0 : kSecondNs);
  for (int64_t next_ns = 0; (next_ns = collect_once()) != 0 && next_ns < until_ns;) {
    wait_for_next_turn(next_ns - now_ns());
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
  collector.pid = getpid();
  collector.start_ns = now_ns();
  collector.logging.due_ns = collector.start_ns + kLogPeriodNs;
  collector.counting.due_ns = collector.start_ns + std::min(options.process_period_ns, 2 * kLogPeriodNs);
  start_process_counters();
  pthread_setspecific(first_thread_key, &collector);
  start_collector();
}

bool has_work() {
  return (options.stack_period_ns != 0 || options.process_period_ns != 0) &&
         record::configuration().log_folder[0] != '\0';
}

void forget_parent() {
  collector = {};
  is_collecting = false;
  has_made_threads = false;
  forget_threads();
  forget_stacks();
  forget_unsampled();
  forget_watchdog();
}

}  // namespace

void start_once() {
  // No other thread exists yet: this runs before main, and before the first pthread_create.
  if (std::exchange(has_started, true)) return;
  const record::Undisturbed undisturbed;
  read_options();
  if (!has_work()) return;
  pthread_key_create(&first_thread_key, outlive_first_thread);
  pthread_atfork(nullptr, nullptr, forget_parent);
  // The collector waits here until the handler is in place.
  pthread_mutex_lock(&collector.mutex);
  start_process();
  samples_stacks = options.stack_period_ns != 0 && install_handler();
  if (samples_stacks) {
    start_sampling_first_thread();
    start_counting_unsampled();
  }
  pthread_mutex_unlock(&collector.mutex);
  if (options.stack_period_ns != 0 && !samples_stacks && !options.is_by_default) {
    record::give_notice("sampling", "call stacks are not sampled, because the C library is not glibc.");
  }
}

bool samples_new_thread() {
  start_once();
  if (waits_for_a_thread) start_in_child(true);
  has_made_threads = true;
  return samples_stacks && !has_stepped_aside && collector.pid != 0;
}

bool may_start_in_child() {
  if (!has_work() || has_stepped_aside) return false;
  if (!options.is_all_by_default()) return true;
  const record::Undisturbed undisturbed;
  return !has_made_threads && !leaves_work_to_children(record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

void start_in_child(bool at_once) {
  // ThreadSanitizer ends a forked child that starts a thread.
  if (!has_work() || has_stepped_aside || __tsan_init != nullptr) return;
  waits_for_a_thread = !at_once;
  if (waits_for_a_thread) return;
  const record::Undisturbed undisturbed;
  if (samples_stacks) start_sampling_first_thread();
  start_process();
}

void step_aside() {
  if (!options.is_all_by_default() || has_stepped_aside) return;
  const record::Undisturbed undisturbed;
  stop_collector();
  const Collected collected(Occasion::kExit);
  // The child of a fork may not have started, and that of a vfork must leave its parent's sampling alone.
  if (!collected.holds_lock() && collector.pid != 0) return;
  has_stepped_aside = true;
  delete_timers();
}

Collected::Collected(Occasion occasion) {
  if (has_stepped_aside) return;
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
  if (has_stepped_aside) return true;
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
  if (has_stepped_aside || collector.pid != getpid() ||
      !std::atomic_ref(collector.is_wanted).exchange(false)) {
    return false;
  }
  const record::Undisturbed undisturbed;
  end_wait();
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
  collector.has_chosen_descriptors = false;
  record::repeat(shortest_period_ns(), collect, nullptr);
}

}  // namespace strait::sampling
