// short_threads MS: computes for 1.2 s in threads of MS each, one after another, and then in the first
// thread. It prints the CPU seconds of each function, and of the process.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

static double each_seconds, early_seconds, late_seconds;

// In steps that are small beside the shortest thread.
#define SPIN_AND_ADD(seconds, sum)                              \
  const double start = cpu_seconds();                           \
  while (cpu_seconds() < start + (seconds))                     \
    for (volatile int turn = 0; turn < 20000; ++turn) continue; \
  (sum) += cpu_seconds() - start

NAMED void early(void) { SPIN_AND_ADD(0.5 * each_seconds, early_seconds); }
NAMED void late(void) { SPIN_AND_ADD(0.5 * each_seconds, late_seconds); }

NAMED void* worker(void* unused) {
  early();
  late();
  return unused;
}

NAMED void serial(void) { SPIN(0.2); }

int main(int argc, char** argv) {
  each_seconds = argc > 1 ? atof(argv[1]) / 1000 : 0;
  while (early_seconds + late_seconds < 1.2) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
  }
  serial();
  printf("%f %f %f\n", early_seconds, late_seconds, (double)clock() / CLOCKS_PER_SEC);
  return 0;
}
