#include "recording/probes/telemetry/background_task.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "recording/record/system.h"
#include "recording/record/ticker.h"

namespace strait::telemetry {
namespace {

constexpr int64_t kExitWaitNs = 1'000'000'000;
constexpr int64_t kNever = INT64_MAX;

std::atomic<int> running = 0;
std::atomic<bool> exiting = false;
std::atomic<int64_t> exit_deadline_ns = kNever;

int64_t now_ns() { return record::read_clock_ns(CLOCK_MONOTONIC); }

// The exit's second starts when a task first needs it.
bool is_too_late() {
  if (exiting && exit_deadline_ns == kNever) exit_deadline_ns = now_ns() + kExitWaitNs;
  return now_ns() >= exit_deadline_ns;
}

template <class Condition>
void wait_until(Condition is_over) {
  const record::Undisturbed undisturbed;
  constexpr timespec kPause{0, 500'000};
  while (!is_over() && !is_too_late()) nanosleep(&kPause, nullptr);
}

void finish_tasks() {
  exiting = true;
  wait_until([] { return running == 0; });
}

// A library that a task starts registers its destructors later than any exit handler of ours, and so would
// be destroyed while it starts. Only the destructors of the exiting thread's variables run before those.
[[gnu::constructor]] void watch_exit_and_forks() {
  // Where a script has replaced LD_PRELOAD, the driver opens this library, on a thread that may end early.
  if (syscall(SYS_gettid) == getpid()) record::at_thread_exit([](void* /*unused*/) { finish_tasks(); });
  pthread_atfork(nullptr, nullptr, [] { running = 0; });
}

}  // namespace

void* BackgroundTask::run(void* task) {
  auto& self = *static_cast<BackgroundTask*>(task);
  self.task_();
  self.finished_ = true;
  --running;
  return nullptr;
}

void BackgroundTask::start(void (*task)()) {
  int64_t unstarted = 0;
  if (started_ns_ != 0 || is_too_late() || !started_ns_.compare_exchange_strong(unstarted, now_ns())) return;
  const record::Undisturbed undisturbed;
  task_ = task;
  ++running;
  // For an exit from another thread than the first, or one that has begun.
  std::atexit(finish_tasks);
  if (record::start_thread(run, this) != 0) run(this);
}

bool BackgroundTask::wait(int64_t most_ns) const {
  if (!finished_ && started_ns_ != 0) {
    wait_until([&] { return finished_ || now_ns() - started_ns_ >= most_ns; });
  }
  return finished_;
}

void BackgroundTask::forget() {
  started_ns_ = 0;
  finished_ = false;
}

bool is_exiting() { return exiting; }

}  // namespace strait::telemetry
