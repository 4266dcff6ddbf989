// Time that no timer sees. The first argument names the case, which ends by printing the CPU seconds of the
// process.
#include <pthread.h>
#include <stdio.h>
#include <strait/regions.h>
#include <threads.h>
#include <unistd.h>

#include "spin.h"

static char** arguments;

static void print_cpu_seconds(void) { printf("%f\n", (double)clock() / CLOCKS_PER_SEC); }

static void in_turn(int count, void* (*routine)(void*)) {
  for (int i = 0; i < count; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
  }
}

NAMED void* leaves_early(void* unused) {
  SPIN(0.001);
  pthread_exit(unused);
}

NAMED int from_c11(void* unused) {
  SPIN(0.001);
  return unused != NULL;
}

static void c11_threads(void) {
  for (int i = 0; i < 150; ++i) {
    thrd_t thread;
    thrd_create(&thread, from_c11, NULL);
    thrd_join(thread, NULL);
  }
  print_cpu_seconds();
}

static void replaces_itself(void) {
  in_turn(150, leaves_early);
  execl(arguments[0], arguments[0], "c11_threads", NULL);
}

static void pauses(void) {
  strait_pause();
  in_turn(100, leaves_early);
  c11_threads();
  // Strait looks for threads that it does not know only now and then.
  usleep(200000);
  strait_resume();
  SPIN(0.05);
}

NAMED void* dozes(void* unused) {
  usleep(1000);
  return unused;
}

static void short_sleeps(void) { in_turn(200, dozes); }

int main(int argc, char** argv) {
  arguments = argv;
  CASE(c11_threads);
  CASE(replaces_itself);
  CASE(pauses);
  CASE(short_sleeps);
  return 2;
}
