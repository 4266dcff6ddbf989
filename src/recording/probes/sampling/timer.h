// Timers that signal one thread. They are the kernel's own, since glibc's functions may allocate.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <ctime>

namespace strait::sampling {

// glibc's own, for setuid.
inline constexpr int kSignal = 33;
inline constexpr int kNoTimer = -1;
inline constexpr int64_t kSecondNs = 1'000'000'000;

inline pid_t own_tid() { return static_cast<pid_t>(syscall(SYS_gettid)); }
inline timespec as_timespec(int64_t ns) { return {ns / kSecondNs, ns % kSecondNs}; }

// The handler gets `value`.
inline int make_timer(clockid_t clock, pid_t tid, void* value) {
  sigevent event{};
  event.sigev_value.sival_ptr = value;
  event.sigev_signo = kSignal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = tid;
  int timer = kNoTimer;
  return syscall(SYS_timer_create, clock, &event, &timer) == 0 ? timer : kNoTimer;
}

// With a period of 0 it fires once.
inline void set_timer(int timer, int64_t first_ns, int64_t period_ns) {
  const itimerspec times{as_timespec(period_ns), as_timespec(first_ns)};
  syscall(SYS_timer_settime, timer, 0, &times, nullptr);
}

inline void delete_timer(int timer) { syscall(SYS_timer_delete, timer); }

}  // namespace strait::sampling
