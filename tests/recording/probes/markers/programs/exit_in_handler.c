/* Exits from a signal that arrives just as a full part of the log is unmapped. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "nvtx.h"

static volatile sig_atomic_t is_armed;

int munmap(void* address, size_t bytes) {
  const int result = (int)syscall(SYS_munmap, address, bytes);
  if (is_armed) {
    is_armed = 0;
    raise(SIGTERM);
  }
  return result;
}

static void say_goodbye(void) { nvtxMarkA("at exit"); }

int main(void) {
  signal(SIGTERM, exit);
  atexit(say_goodbye);
  nvtxMarkA("mark");
  is_armed = 1;
  for (int i = 0; i < 1000000; ++i) nvtxMarkA("mark");
}
