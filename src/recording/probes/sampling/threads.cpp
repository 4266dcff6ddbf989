#include "recording/probes/sampling/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/signal_stack.h"
#include "recording/probes/sampling/timer.h"
#include "recording/probes/sampling/watchdog.h"
#include "recording/record/clock.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/thread_log.h"
#include "recording/record/word_map.h"

namespace strait::sampling {
namespace {

constexpr const char* kTaskFolder = "/proc/self/task";
// Until a thread has run this long, it is sampled at the full rate.
constexpr int64_t kEarlyCpuNs = 2 * kSecondNs;

using EntryWords = std::array<uint64_t, sizeof(RingEntry) / sizeof(uint64_t)>;
using Handler = void (*)(int, siginfo_t*, void*);

// The kernel's struct sigaction. glibc's function refuses this signal.
struct Action {
  Handler handler;
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

Handler glibc_handler = nullptr;
std::atomic<SampledThread*> arrivals = nullptr;
SampledThread* threads = nullptr;
int64_t unsampled_threads = 0;
// Fresh pages would be most of what sampling costs a short thread.
std::array<std::atomic<SampledThread*>, 256> spares{};
pthread_key_t end_key;
int64_t tick_ns = 1;
[[gnu::tls_model("initial-exec")]] constinit thread_local SampledThread* own_thread = nullptr;

// The kernel's numbers for the CPU clocks of a thread.
enum CpuClock : uint8_t { kUserTime = 5, kAllTime = 6 };

clockid_t cpu_clock_of(pid_t tid, CpuClock clock = kAllTime) {
  return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3U | clock);
}

int64_t period_of(const SampledThread& thread) {
  return thread.has_slowed_down ? options.later_stack_period_ns : options.stack_period_ns;
}

size_t read_task_file(pid_t tid, const char* file, std::span<char> into) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "%s/%d/%s", kTaskFolder, tid, file);
  return record::read_small_file(path.data(), into);
}

// The time up to that reading of its clock which nobody has claimed yet.
int64_t claim_time(SampledThread& thread, int64_t cpu_ns) {
  return std::max<int64_t>(cpu_ns - thread.sampled_cpu_ns.exchange(cpu_ns), 0);
}

// A timer on user time is silent through a long system call, whose time is not that of the code that follows.
int64_t claim_samples_time(SampledThread& thread, int64_t cpu_ns) {
  const int64_t ran_ns = claim_time(thread, cpu_ns);
  if (!options.times_only_user_code) return ran_ns;
  constexpr int64_t kLongestTickNs = 10'000'000;
  const int64_t kept_ns = std::min(ran_ns, 2 * std::max(period_of(thread), kLongestTickNs));
  thread.unsampled_cpu_ns += ran_ns - kept_ns;
  return kept_ns;
}

void slow_down(SampledThread& thread) {
  thread.has_slowed_down = true;
  if (period_of(thread) != options.stack_period_ns) {
    set_timer(thread.timer, period_of(thread), period_of(thread));
  }
}

// A timer fires at most once in a tick of the kernel, so a sample stands for the time since the last.
void take_sample(SampledThread& thread, const ucontext_t& context) {
  const int64_t cpu_ns = record::read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const format::ClockPair now = read_clocks();
  note_running(thread, cpu_ns - thread.sampled_cpu_ns, static_cast<int64_t>(now.boot_ns) - cpu_ns);
  if (!thread.has_slowed_down && cpu_ns - thread.first_cpu_ns >= kEarlyCpuNs) slow_down(thread);
  thread.makes_calls = record::ThreadLog::existing() != nullptr;
  if (!wants_stacks_at(now.boot_ns)) {
    thread.sampled_cpu_ns = cpu_ns;
    return;
  }
  const Frames frames = thread.unwinder.walk_own(context);
  uint64_t at = thread.written_words;
  // The next sample that fits then has this one's time too.
  if (at + EntryWords().size() + frames.size() - thread.read_words > thread.ring.size()) return;
  const auto head = std::bit_cast<EntryWords>(RingEntry{now, claim_samples_time(thread, cpu_ns),
                                                        static_cast<uint32_t>(frames.size()),
                                                        python::capture_own_thread()});
  for (const uint64_t word : head) thread.ring[at++ % thread.ring.size()] = word;
  for (const uint64_t word : frames) thread.ring[at++ % thread.ring.size()] = word;
  syscall(SYS_prctl, PR_GET_NAME, thread.name.data());
  thread.written_words = at;
  ++thread.written_entries;
}

void handle_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return glibc_handler(signal, info, context);
  if (info->si_value.sival_ptr == nullptr) return note_watchdog_signal();
  auto& thread = *static_cast<SampledThread*>(info->si_value.sival_ptr);
  // A runtime such as Go's may point the thread at storage of its own, which has no errno.
  if (has_stepped_aside || (thread.handle != 0 && thread.handle != pthread_self())) return;
  const int error = errno;
  take_sample(thread, *static_cast<ucontext_t*>(context));
  errno = error;
}

// A new thread's timer fires at any of the ticks in its first period, so no part of a short thread is more
// likely to be sampled than another. The first thread waits a period, so a short process leaves no log.
int64_t first_expiry_ns(const SampledThread& thread) {
  if (thread.routine == 0) return options.stack_period_ns;
  const auto random = static_cast<int64_t>(record::mix_bits(__builtin_ia32_rdtsc()) >> 16U);
  return random % options.stack_period_ns / tick_ns * tick_ns + 1;
}

void run_timer(SampledThread& thread) {
  if (&thread != own_thread || fit_signal_stack(&thread)) {
    set_timer(thread.timer, first_expiry_ns(thread), period_of(thread));
  }
}

bool has_own_timer() { return own_thread != nullptr && options.has_timers && !has_stepped_aside; }

bool start_timer(SampledThread& thread) {
  thread.timer = kNoTimer;
  if (!options.has_timers) return true;
  const clockid_t clock = cpu_clock_of(thread.tid, options.times_only_user_code ? kUserTime : kAllTime);
  thread.timer = make_timer(clock, thread.tid, &thread);
  if (thread.timer == kNoTimer) return false;
  run_timer(thread);
  return true;
}

SampledThread* allocate_thread() {
  for (std::atomic<SampledThread*>& spare : spares) {
    if (SampledThread* thread = spare != nullptr ? spare.exchange(nullptr) : nullptr) return thread;
  }
  return static_cast<SampledThread*>(allocate_above_signal_stack(sizeof(SampledThread)));
}

// Frees the thread if it cannot be sampled.
bool add_thread(SampledThread* thread) {
  if (!start_timer(*thread)) {
    const int error = errno;
    const bool has_ended = thread->cpu_ns() < 0;
    free_thread(thread);
    static std::atomic<bool> said = false;
    if (has_ended || options.is_by_default || said.exchange(true)) return false;
    record::give_notice("sampling-timer",
                        "cannot make a timer: %s. Some threads are not sampled; `ulimit -i` limits timers.",
                        std::strerror(error));
    return false;
  }
  thread->next = arrivals;
  while (!arrivals.compare_exchange_weak(thread->next, thread)) {
  }
  note_new_thread();
  return true;
}

bool add_own_thread(SampledThread& thread) {
  thread.tid = own_tid();
  thread.handle = pthread_self();
  own_thread = &thread;
  if (!add_thread(&thread)) own_thread = nullptr;
  return own_thread != nullptr;
}

bool add_other_thread(pid_t tid) {
  SampledThread* thread = allocate_thread();
  if (thread == nullptr) return false;
  thread->tid = tid;
  thread->sampled_cpu_ns = thread->first_cpu_ns = thread->cpu_ns();
  return add_thread(thread);
}

void note_end(void* own) {
  if (has_stepped_aside) return;
  const record::Undisturbed undisturbed;
  auto& thread = *static_cast<SampledThread*>(own);
  thread.is_ending = true;
  thread.set_aside_rest();
  if (const uint64_t now_ns = record::boot_time_ns(); wants_stacks_at(now_ns)) thread.end_boot_ns = now_ns;
}

SampledThread* find_thread(pid_t tid) {
  SampledThread* thread = threads;
  while (thread != nullptr && (thread->tid != tid || thread->is_replaced)) thread = thread->next;
  return thread;
}

bool is_straits_own(pid_t tid) {
  std::array<char, 32> name{};
  read_task_file(tid, "comm", name);
  return std::strcmp(name.data(), "strait\n") == 0;
}

}  // namespace

int64_t SampledThread::cpu_ns() const {
  timespec time{};
  return clock_gettime(cpu_clock_of(tid), &time) == 0 ? time.tv_sec * kSecondNs + time.tv_nsec : -1;
}

void SampledThread::set_aside_rest() {
  const int64_t now_ns = cpu_ns();
  if (now_ns < 0) return;
  const int64_t rest_ns = claim_time(*this, now_ns);
  if (wants_stacks_at(record::boot_time_ns())) unsampled_cpu_ns += rest_ns;
}

RingEntry SampledThread::oldest_entry() const {
  uint64_t at = read_words;
  EntryWords head{};
  for (uint64_t& word : head) word = ring[at++ % ring.size()];
  return std::bit_cast<RingEntry>(head);
}

RingEntry SampledThread::take(std::span<uintptr_t, kMostFrames> frames) {
  const RingEntry entry = oldest_entry();
  uint64_t at = read_words + EntryWords().size();
  for (uintptr_t& word : frames.first(entry.frames)) word = ring[at++ % ring.size()];
  read_words = at;
  ++read_entries;
  return entry;
}

size_t SampledThread::read_file(const char* file, std::span<char> into) const {
  return read_task_file(tid, file, into);
}

format::ClockPair read_clocks() { return {__builtin_ia32_rdtsc(), record::boot_time_ns()}; }

bool install_handler() {
  Action action{};
  if (syscall(SYS_rt_sigaction, kSignal, nullptr, &action, sizeof action.mask) != 0) return false;
  if ((action.flags & SA_SIGINFO) == 0) return false;
  glibc_handler = action.handler;
  pthread_key_create(&end_key, note_end);
  if (timespec tick{}; clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0) tick_ns = std::max(tick.tv_nsec, 1L);
  // No handler of the program's may jump out of ours.
  action = {handle_signal, action.flags | SA_RESTART | SA_ONSTACK, action.restorer, ~uint64_t{0}};
  return syscall(SYS_rt_sigaction, kSignal, &action, nullptr, sizeof action.mask) == 0;
}

void start_sampling_first_thread() {
  SampledThread* thread = allocate_thread();
  if (thread == nullptr) return;
  thread->sampled_cpu_ns = thread->first_cpu_ns = record::read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  add_own_thread(*thread);
}

SampledThread* prepare_new_thread(uintptr_t routine, void* argument) {
  const record::Undisturbed undisturbed;
  SampledThread* thread = allocate_thread();
  if (thread == nullptr) return nullptr;
  thread->routine = routine;
  thread->argument = argument;
  const uint64_t now_ns = record::boot_time_ns();
  if (options.is_real_time() && wants_stacks_at(now_ns)) {
    thread->waiting.seen_boot_ns = thread->waiting.worked_boot_ns = now_ns;
  }
  return thread;
}

void start_sampling_new_thread(SampledThread& thread) {
  const record::Undisturbed undisturbed;
  if (add_own_thread(thread)) pthread_setspecific(end_key, &thread);
}

void stop_own_timer() {
  if (has_own_timer()) set_timer(own_thread->timer, 0, 0);
}

void restart_own_timer() {
  const int error = errno;
  if (has_own_timer()) run_timer(*own_thread);
  errno = error;
}

int set_programs_signal_stack(const stack_t* wanted, stack_t* before) {
  if (wanted != nullptr) stop_own_timer();
  const int result = change_signal_stack(wanted, before);
  if (wanted != nullptr) restart_own_timer();
  return result;
}

void free_thread(SampledThread* thread) {
  // One that has filled more of its ring would keep those pages.
  constexpr uint64_t kMostWordsOfSpare = 512;
  // ThreadSanitizer would take the handlers of two threads on one stack for a race.
  if (thread->written_words <= kMostWordsOfSpare && __tsan_init == nullptr) {
    std::memset(static_cast<void*>(thread), 0, offsetof(SampledThread, unwinder));
    for (std::atomic<SampledThread*>& spare : spares) {
      if (SampledThread* none = nullptr; spare == nullptr && spare.compare_exchange_strong(none, thread)) {
        return;
      }
    }
  }
  free_with_signal_stack(thread, sizeof *thread);
}

SampledThread* sampled_threads() {
  for (SampledThread* arrived = arrivals.exchange(nullptr); arrived != nullptr;) {
    SampledThread* const thread = std::exchange(arrived, arrived->next);
    // It was found before it could announce itself, or its id was used again.
    if (SampledThread* known = find_thread(thread->tid)) {
      SampledThread& replaced = thread->routine == 0 ? *thread : *known;
      delete_timer(replaced.timer);
      replaced.is_replaced = true;
    }
    thread->next = std::exchange(threads, thread);
  }
  return threads;
}

void find_other_threads() {
  // The folder has a link for each thread.
  struct stat status {};
  if (stat(kTaskFolder, &status) != 0) return;
  auto others = static_cast<int64_t>(status.st_nlink) - 2;
  for (const SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    others -= thread->is_replaced ? 0 : 1;
  }
  if (others == unsampled_threads) return;
  const int folder = open(kTaskFolder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  unsampled_threads = 0;
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long bytes = 0; (bytes = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (const char* at = entries.data(); at < entries.data() + bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(at);
      at += entry->d_reclen;
      const auto tid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
      if (tid == 0 || find_thread(tid) != nullptr) continue;
      if (tid == own_tid() || is_straits_own(tid) || !add_other_thread(tid)) ++unsampled_threads;
    }
  }
  close(folder);
}

void release_ended_threads(void (*last_visit)(SampledThread&)) {
  sampled_threads();
  for (SampledThread** link = &threads; *link != nullptr;) {
    SampledThread* const thread = *link;
    // One that came from pthread_create says when it ends, which spares reading every thread's clock.
    const bool may_have_ended = thread->is_ending || thread->is_replaced || thread->handle == 0;
    if (!may_have_ended || thread->cpu_ns() >= 0) {
      link = &thread->next;
      continue;
    }
    last_visit(*thread);
    *link = thread->next;
    if (!thread->is_replaced) delete_timer(thread->timer);
    free_thread(thread);
  }
}

void delete_timers() {
  for (const SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    if (!thread->is_replaced) delete_timer(thread->timer);
  }
}

void forget_threads() {
  own_thread = nullptr;
  arrivals = threads = nullptr;
  unsampled_threads = 0;
}

}  // namespace strait::sampling
