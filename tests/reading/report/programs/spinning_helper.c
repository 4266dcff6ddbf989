/* Stands for a part of MPI whose own thread polls all the time. */
#include <pthread.h>

static volatile unsigned polls;

static void* spin(void* unused) {
  for (;;) ++polls;
  return unused;
}

void start_helper(void) {
  pthread_t thread;
  pthread_create(&thread, 0, spin, 0);
}
