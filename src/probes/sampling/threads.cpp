#include "probes/sampling/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "probes/sampling/options.h"
#include "probes/sampling/timer.h"
#include "probes/sampling/watchdog.h"
#include "record/clock.h"
#include "record/messages.h"
#include "record/system.h"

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

clockid_t cpu_clock_of(pid_t tid) { return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3U | 6U); }

size_t read_task_file(pid_t tid, const char* file, std::span<char> into) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "%s/%d/%s", kTaskFolder, tid, file);
  return record::read_small_file(path.data(), into);
}

// A timer fires at most once in a tick of the kernel, so a sample stands for the time since the last.
void take_sample(SampledThread& thread, const ucontext_t& context) {
  const int64_t cpu_ns = record::read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const format::ClockPair now = read_clocks();
  note_running(thread, cpu_ns - thread.sampled_cpu_ns, static_cast<int64_t>(now.boot_ns) - cpu_ns);
  if (wants_stacks_at(now.boot_ns)) {
    const Frames frames = thread.unwinder.walk_own(context);
    const auto head =
        std::bit_cast<EntryWords>(RingEntry{now, cpu_ns - thread.sampled_cpu_ns, frames.size()});
    uint64_t at = thread.written_words;
    // The next sample that fits then has this one's time too.
    if (at + head.size() + frames.size() - thread.read_words > thread.ring.size()) return;
    for (const uint64_t word : head) thread.ring[at++ % thread.ring.size()] = word;
    for (const uint64_t word : frames) thread.ring[at++ % thread.ring.size()] = word;
    syscall(SYS_prctl, PR_GET_NAME, thread.name.data());
    thread.written_words = at;
    ++thread.written_entries;
  }
  thread.sampled_cpu_ns = cpu_ns;
}

void handle_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return glibc_handler(signal, info, context);
  if (info->si_value.sival_ptr == nullptr) return note_watchdog_signal();
  const int error = errno;
  take_sample(*static_cast<SampledThread*>(info->si_value.sival_ptr), *static_cast<ucontext_t*>(context));
  errno = error;
}

bool start_timer(SampledThread& thread) {
  thread.timer = make_timer(cpu_clock_of(thread.tid), thread.tid, &thread);
  if (thread.timer == kNoTimer) return false;
  set_timer(thread.timer, options.stack_period_ns, options.stack_period_ns);
  return true;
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
  // Coroutines have small stacks. No handler of the program's may jump out of ours.
  action = {handle_signal, action.flags | SA_RESTART | SA_ONSTACK, action.restorer, ~uint64_t{0}};
  return syscall(SYS_rt_sigaction, kSignal, &action, nullptr, sizeof action.mask) == 0;
}

bool start_sampling(pid_t tid) {
  const record::Undisturbed undisturbed;
  auto* thread = static_cast<SampledThread*>(record::allocate_pages(sizeof(SampledThread)));
  if (thread == nullptr) return false;
  thread->tid = tid;
  thread->sampled_cpu_ns = thread->cpu_ns();
  if (!start_timer(*thread)) {
    const int error = errno;
    const bool has_ended = thread->cpu_ns() < 0;
    munmap(thread, sizeof *thread);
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

SampledThread* sampled_threads() {
  for (SampledThread* arrived = arrivals.exchange(nullptr); arrived != nullptr;) {
    SampledThread* const thread = std::exchange(arrived, arrived->next);
    // It was found before it could announce itself, or its id was used again.
    if (SampledThread* known = find_thread(thread->tid)) {
      delete_timer(known->timer);
      known->is_replaced = true;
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
    munmap(thread, sizeof *thread);
  }
}

void forget_threads() {
  arrivals = threads = nullptr;
  unsampled_threads = 0;
}

}  // namespace strait::sampling
