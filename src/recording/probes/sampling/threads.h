// Samples running threads. Each has a timer on its own CPU clock, whose handler puts a stack into a ring.
//
// The kernel fires such a timer on the thread's way back to user space, so no system call is interrupted. Old
// kernels do so only for a timer on the time in user code, which Options::times_only_user_code chooses.
// The signal is the one that glibc keeps for setuid. No program can block it, wait for it or handle it
// through libc, so its masks and handlers, SIGPROF's included, need no wrappers and stay as it set them.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <span>

#include "recording/format/layout.h"
#include "recording/python/python.h"
#include "recording/record/unwinder.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): null unless the program has ThreadSanitizer
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();

namespace strait::sampling {

using record::Frames;
using record::kMostFrames;
using record::Unwinder;

using ThreadName = std::array<char, 16>;

// The ring holds one of these, then its frames.
struct RingEntry {
  format::ClockPair at;  // the time-stamp counter, whichever clock the log has
  int64_t cpu_ns;        // since the thread's last entry
  uint32_t frames;
  python::Capture script;
};

// What the collector knows of a thread's time off the CPU.
struct Waiting {
  uint64_t seen_ticks;
  uint64_t seen_boot_ns;    // the last time that its clocks were balanced; 0 before the first
  uint64_t ran_boot_ns;     // the last look which found that it had run
  uint64_t worked_boot_ns;  // the last which found that it had done more than wake
  uint64_t napped_boot_ns;  // the last which found that a short sleep had ended
  int64_t seen_cpu_ns;
  int64_t seen_queued_ns;
  int64_t unrecorded_queued_ns;  // for a CPU, which is added to the samples of the running thread
  int64_t unrecorded_asleep_ns;
  int64_t unchecked_ns;  // off the CPU, since the time in the queue was last read
  uint32_t stack;        // where it sleeps; 0 when it has run since
};

// It starts as zeros up to the unwinder, and is freed only once the thread has ended.
struct SampledThread {
  pid_t tid;
  int timer;
  ThreadName name;
  uintptr_t routine;  // where it starts, if it came from pthread_create
  void* argument;
  pthread_t handle;  // 0 if another thread found it
  bool has_slowed_down;
  std::atomic<bool> makes_calls;  // that are traced
  std::atomic<bool> is_followed_closely;
  std::atomic<bool> is_ending;
  int64_t first_cpu_ns;  // its clock counts from this reading
  // Up to this reading, its time is in the ring, or set aside, or not wanted.
  std::atomic<int64_t> sampled_cpu_ns;
  std::atomic<int64_t> unsampled_cpu_ns;  // set aside, until the collector takes it
  std::atomic<uint64_t> end_boot_ns;      // 0 unless it has ended while samples were wanted
  std::atomic<uint64_t> written_words;
  std::atomic<uint64_t> written_entries;
  std::atomic<uint64_t> read_words;

  // Only the collector's.
  SampledThread* next;
  bool is_replaced;  // by another with its tid
  uint32_t id;       // in the log
  ThreadName logged_name;
  uint64_t read_entries;
  Waiting waiting;

  Unwinder unwinder;
  std::array<uint64_t, 16384> ring;

  // Negative once the thread has ended.
  [[nodiscard]] int64_t cpu_ns() const;
  // It was found just before it announced itself, and the other one has its time.
  [[nodiscard]] bool is_duplicate() const { return is_replaced && routine == 0; }
  // Of the time since its last sample. Any thread may call this.
  void set_aside_rest();
  [[nodiscard]] bool has_entries() const { return written_entries != read_entries; }
  // These two need an entry.
  [[nodiscard]] RingEntry oldest_entry() const;
  RingEntry take(std::span<uintptr_t, kMostFrames> frames);
  // Reads /proc/self/task/TID/FILE.
  size_t read_file(const char* file, std::span<char> into) const;
};

format::ClockPair read_clocks();

// glibc must have started a thread. False if it has no handler to share.
bool install_handler();

void start_sampling_first_thread();
// For a thread that is about to be created, and then on that thread before its start routine.
SampledThread* prepare_new_thread(uintptr_t routine, void* argument);
void start_sampling_new_thread(SampledThread& thread);
// For one that is in no list and has no timer.
void free_thread(SampledThread* thread);

// sigaltstack. A thread is not sampled while it has a signal stack that a sample cannot use.
int set_programs_signal_stack(const stack_t* wanted, stack_t* before);
// Of the calling thread, around a time in which a signal would do harm.
void stop_own_timer();
void restart_own_timer();

// The rest is for whoever collects. The list has the threads that have started since the last call.
SampledThread* sampled_threads();
// Starts on those that did not come from pthread_create.
void find_other_threads();
// Calls last_visit for each thread that has ended, and frees it.
void release_ended_threads(void (*last_visit)(SampledThread&));
void delete_timers();
// In the child of a fork.
void forget_threads();

}  // namespace strait::sampling
