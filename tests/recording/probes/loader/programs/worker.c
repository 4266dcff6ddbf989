// Starts a thread that computes for a fifth of a second.
#include <pthread.h>
#include <time.h>

static void* work(void* unused) {
  for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 200000000;) {
    for (volatile int i = 0; i < 100000; i = i + 1) continue;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
