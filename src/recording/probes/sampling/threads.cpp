#include "recording/probes/sampling/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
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
#include "recording/probes/sampling/timer.h"
#include "recording/probes/sampling/watchdog.h"
#include "recording/record/clock.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/word_map.h"

namespace strait::sampling {
namespace {

constexpr const char* kTaskFolder = "/proc/self/task";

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

clockid_t cpu_clock_of(pid_t tid) { return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3U | 6U); }

size_t read_task_file(pid_t tid, const char* file, std::span<char> into) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "%s/%d/%s", kTaskFolder, tid, file);
  return record::read_small_file(path.data(), into);
}

// The time up to that reading of its clock which nobody has claimed yet.
int64_t claim_time(SampledThread& thread, int64_t cpu_ns) {
  return std::max<int64_t>(cpu_ns - thread.sampled_cpu_ns.exchange(cpu_ns), 0);
}

// A timer fires at most once in a tick of the kernel, so a sample stands for the time since the last.
void take_sample(SampledThread& thread, const ucontext_t& context) {
  const int64_t cpu_ns = record::read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const format::ClockPair now = read_clocks();
  note_running(thread, cpu_ns - thread.sampled_cpu_ns, static_cast<int64_t>(now.boot_ns) - cpu_ns);
  if (!wants_stacks_at(now.boot_ns)) {
    thread.sampled_cpu_ns = cpu_ns;
    return;
  }
  const Frames frames = thread.unwinder.walk_own(context);
  uint64_t at = thread.written_words;
  // The next sample that fits then has this one's time too.
  if (at + EntryWords().size() + frames.size() - thread.read_words > thread.ring.size()) return;
  const auto head = std::bit_cast<EntryWords>(RingEntry{now, claim_time(thread, cpu_ns), frames.size()});
  for (const uint64_t word : head) thread.ring[at++ % thread.ring.size()] = word;
  for (const uint64_t word : frames) thread.ring[at++ % thread.ring.size()] = word;
  syscall(SYS_prctl, PR_GET_NAME, thread.name.data());
  thread.written_words = at;
  ++thread.written_entries;
}

void handle_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return glibc_handler(signal, info, context);
  if (info->si_value.sival_ptr == nullptr) return note_watchdog_signal();
  const int error = errno;
  take_sample(*static_cast<SampledThread*>(info->si_value.sival_ptr), *static_cast<ucontext_t*>(context));
  errno = error;
}

// A new thread's timer fires at any of the ticks in its first period, so no part of a short thread is more
// likely to be sampled than another. The first thread waits a period, so a short process leaves no log.
int64_t first_expiry_ns(const SampledThread& thread) {
  if (thread.routine == 0) return options.stack_period_ns;
  const auto random = static_cast<int64_t>(record::mix_bits(__builtin_ia32_rdtsc()) >> 16U);
  return random % options.stack_period_ns / tick_ns * tick_ns + 1;
}

bool start_timer(SampledThread& thread) {
  thread.timer = make_timer(cpu_clock_of(thread.tid), thread.tid, &thread);
  if (thread.timer == kNoTimer) return false;
  set_timer(thread.timer, first_expiry_ns(thread), options.stack_period_ns);
  return true;
}

SampledThread* allocate_thread() {
  for (std::atomic<SampledThread*>& spare : spares) {
    if (SampledThread* thread = spare != nullptr ? spare.exchange(nullptr) : nullptr) return thread;
  }
  return static_cast<SampledThread*>(record::allocate_pages(sizeof(SampledThread)));
}

// Frees the thread if it cannot be sampled.
bool add_thread(SampledThread* thread) {
  if (!start_timer(*thread)) {
    const int error = errno;
    const bool has_ended = thread->cpu_ns() < 0;
    free_thread(thread);
    static std::atomic<bool> said = false;
    if (has_ended || said.exchange(true)) return false;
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

void note_end(void* own) {
  const record::Undisturbed undisturbed;
  auto& thread = *static_cast<SampledThread*>(own);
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

RingEntry SampledThread::take(std::span<uintptr_t, kMostFrames> frames) {
  uint64_t at = read_words;
  EntryWords head{};
  for (uint64_t& word : head) word = ring[at++ % ring.size()];
  const auto entry = std::bit_cast<RingEntry>(head);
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
  // Coroutines have small stacks. No handler of the program's may jump out of ours.
  action = {handle_signal, action.flags | SA_RESTART | SA_ONSTACK, action.restorer, ~uint64_t{0}};
  return syscall(SYS_rt_sigaction, kSignal, &action, nullptr, sizeof action.mask) == 0;
}

bool start_sampling(pid_t tid) {
  const record::Undisturbed undisturbed;
  SampledThread* thread = allocate_thread();
  if (thread == nullptr) return false;
  thread->tid = tid;
  thread->sampled_cpu_ns = thread->first_cpu_ns = thread->cpu_ns();
  return add_thread(thread);
}

SampledThread* prepare_new_thread(uintptr_t routine, void* argument) {
  const record::Undisturbed undisturbed;
  SampledThread* thread = allocate_thread();
  if (thread == nullptr) return nullptr;
  thread->routine = routine;
  thread->argument = argument;
  const uint64_t now_ns = record::boot_time_ns();
  if (options.real_time && wants_stacks_at(now_ns)) thread->waiting.seen_boot_ns = now_ns;
  return thread;
}

void start_sampling_new_thread(SampledThread& thread) {
  const record::Undisturbed undisturbed;
  thread.tid = own_tid();
  if (add_thread(&thread)) pthread_setspecific(end_key, &thread);
}

void free_thread(SampledThread* thread) {
  // One that has filled more of its ring would keep those pages.
  constexpr uint64_t kMostWordsOfSpare = 512;
  if (thread->written_words <= kMostWordsOfSpare) {
    std::memset(static_cast<void*>(thread), 0, offsetof(SampledThread, unwinder));
    for (std::atomic<SampledThread*>& spare : spares) {
      if (SampledThread* none = nullptr; spare == nullptr && spare.compare_exchange_strong(none, thread)) {
        return;
      }
    }
  }
  munmap(thread, sizeof *thread);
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
      if (tid == own_tid() || is_straits_own(tid) || !start_sampling(tid)) ++unsampled_threads;
    }
  }
  close(folder);
}

void release_ended_threads(void (*last_visit)(SampledThread&)) {
  sampled_threads();
  for (SampledThread** link = &threads; *link != nullptr;) {
    SampledThread* const thread = *link;
    if (thread->cpu_ns() >= 0) {
      link = &thread->next;
      continue;
    }
    last_visit(*thread);
    *link = thread->next;
    if (!thread->is_replaced) delete_timer(thread->timer);
    free_thread(thread);
  }
}

void forget_threads() {
  arrivals = threads = nullptr;
  unsampled_threads = 0;
}

}  // namespace strait::sampling
