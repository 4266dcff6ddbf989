// Lets a script ask the recorder for its stacks.
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>

#include "recording/python/python.h"

namespace python = strait::python;

namespace {

std::array<std::atomic<bool>, 1U << 20U> was_captured;
std::atomic<bool> is_storming = false;
timer_t timer;
pthread_t onlooker;
pid_t target;

// The timer is set anew each time, so the script moves on however slow the machine is.
void take_sample(int /*signal*/) {
  const int error = errno;
  was_captured[python::capture_own_thread()] = true;
  const itimerspec soon{{}, {0, 30'000}};
  if (is_storming) timer_settime(timer, 0, &soon, nullptr);
  errno = error;
}

}  // namespace

extern "C" {

uint32_t current_stack() { return python::current_stack(); }
uint32_t own_stack() { return python::log_capture(python::capture_own_thread()); }
uint32_t other_stack(pid_t tid) { return python::log_capture(python::capture_other_thread(tid)); }

// Of a thread that Python does not know.
uint32_t native_threads_stacks() {
  static uint32_t found;
  pthread_t thread;
  const auto look = [](void* /*unused*/) -> void* {
    found = current_stack() | own_stack() | other_stack(gettid());
    return nullptr;
  };
  pthread_create(&thread, nullptr, look, nullptr);
  pthread_join(thread, nullptr);
  return found;
}

void call_forever() {
  for (;;) current_stack(), own_stack();
}

// Interrupts the calling thread all the time, and reads its frames from another while they change.
void start_storm() {
  is_storming = true;
  target = gettid();
  signal(SIGUSR1, take_sample);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGUSR1;
  event._sigev_un._tid = target;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  take_sample(0);
  const auto look = [](void* /*unused*/) -> void* {
    for (; is_storming; usleep(100)) python::capture_other_thread(target);
    return nullptr;
  };
  pthread_create(&onlooker, nullptr, look, nullptr);
}

// Logs what the interruptions saw.
void end_storm() {
  is_storming = false;
  pthread_join(onlooker, nullptr);
  for (python::Capture capture = 0; capture < was_captured.size(); ++capture) {
    if (was_captured[capture]) python::log_capture(capture);
  }
}
}
