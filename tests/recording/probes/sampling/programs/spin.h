#pragma once

#include <poll.h>
#include <string.h>
#include <time.h>

#define NAMED __attribute__((noinline, noclone))
// For main: runs the function that the first argument names.
#define CASE(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0

static inline double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

// A test closes it once it has seen what it waits for.
static inline int has_open_input(void) {
  return poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0) == 0;
}

// By the thread's CPU clock, so that a busy machine changes nothing. The time is the caller's own.
#define SPIN(seconds)                                                      \
  for (const double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
    for (volatile int turn = 0; turn < 200000; ++turn)
