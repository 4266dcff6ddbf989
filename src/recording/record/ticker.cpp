#include "recording/record/ticker.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

// atexit with an argument.
extern "C" int __cxa_atexit(void (*)(void*), void*, void*);  // NOLINT(bugprone-reserved-identifier)

namespace strait::record {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

struct Ticker {
  int64_t period_ns;
  void (*task)(bool last);
  pid_t pid = getpid();
  // Not a Mutex: what the task calls may be traced.
  pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
  bool ended = false;
};

timespec as_timespec(int64_t ns) { return {ns / kSecondNs, ns % kSecondNs}; }

std::atomic<long> ticking = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool stopped = false;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { ticking = 0; });
}

// When main ends with pthread_exit, the process lasts as long as any thread, and ours would never end.
bool has_program_ended() {
  // The link goes with the first thread. Opening a file instead would change the descriptors that the program
  // gets.
  char letter = 0;
  if (readlink("/proc/self/exe", &letter, 1) >= 0) return false;
  const long own = ticking;
  std::array<char, 1024> status{};
  read_small_file("/proc/self/stat", status);
  const char* state = std::strrchr(status.data(), ')');
  if (state == nullptr || std::strncmp(state, ") Z", 3) != 0) return false;
  // The first thread still counts.
  const char* threads = threads_in_status(status.data());
  return threads != nullptr && std::strtol(threads, nullptr, 10) <= own + 1;
}

void sleep_until(int64_t due_ns) {
  const timespec due = as_timespec(due_ns);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr) == EINTR) {
  }
}

// False when it has ended. That is checked once a second, whatever the period.
bool sleep_while_program_runs(int64_t due_ns, int64_t& check_ns) {
  for (; check_ns < due_ns; check_ns += kSecondNs) {
    sleep_until(check_ns);
    if (has_program_ended()) return false;
  }
  sleep_until(due_ns);
  return true;
}

void* tick(void* argument) {
  auto& ticker = *static_cast<Ticker*>(argument);
  pthread_setname_np(pthread_self(), "strait");
  int64_t check_ns = read_clock_ns(CLOCK_MONOTONIC);
  for (int64_t due_ns = read_clock_ns(CLOCK_MONOTONIC);;) {
    pthread_mutex_lock(&ticker.running);
    const bool ended = ticker.ended;
    if (!ended) ticker.task(false);
    pthread_mutex_unlock(&ticker.running);
    if (ended || stopped) break;
    // A task that is slow, or a process that was stopped, does not catch up.
    due_ns = std::max(due_ns + ticker.period_ns, read_clock_ns(CLOCK_MONOTONIC) + ticker.period_ns / 2);
    if (!sleep_while_program_runs(due_ns, check_ns)) break;
  }
  --ticking;
  return nullptr;
}

void end(void* argument) {
  auto& ticker = *static_cast<Ticker*>(argument);
  if (ticker.pid != getpid() || Locked::any_by_this_thread()) return;
  const Undisturbed undisturbed;
  // A task that hangs in a vendor's library must not keep the program from exiting.
  const timespec limit = as_timespec(read_clock_ns(CLOCK_REALTIME) + 5 * kSecondNs);
  if (pthread_mutex_timedlock(&ticker.running, &limit) != 0) return;
  ticker.ended = true;
  ticker.task(true);
  pthread_mutex_unlock(&ticker.running);
  define_clock();
}

}  // namespace

int start_thread(void* (*run)(void*), void* argument) {
  const Uninterrupted inherited_by_the_thread;
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, run, argument);
  if (error == 0) pthread_detach(thread);
  return error;
}

void repeat(int64_t period_ns, void (*task)(bool last), void* library) {
  const Undisturbed undisturbed;
  void* memory = allocate_pages(sizeof(Ticker));
  if (memory == nullptr) return;
  auto* ticker = new (memory) Ticker{period_ns, task};
  if (library != nullptr) __cxa_atexit(end, ticker, library);
  ++ticking;
  if (const int error = start_thread(tick, ticker)) {
    --ticking;
    give_notice("thread",
                "cannot start a thread: %s. GPU activity, counters and samples are collected only at exit.",
                std::strerror(error));
  }
}

// After the name come the state and, 17 fields later, the threads.
const char* threads_in_status(const char* status) {
  const char* field = std::strrchr(status, ')');
  for (int i = 0; i < 18 && field != nullptr; ++i) field = std::strchr(field + 1, ' ');
  return field;
}

long count_repeating() { return ticking; }

void stop_repeating() { stopped = true; }

}  // namespace strait::record
