// Times single calls for bench/run_python.py. As a library it serves python_calls.py, and as a program it
// makes the same calls without Python.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double total_ns;
static long calls;

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

// Python takes far longer to build a stack than the call does, so only the call is timed.
__attribute__((noinline)) void send_to_nobody(void) {
  static double value;
  const double start_ns = now_ns();
  MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  const double taken_ns = now_ns() - start_ns;
  // A longer one has lost its core.
  if (taken_ns > 50000) return;
  total_ns += taken_ns;
  ++calls;
}

void print_mean(const char* name) {
  printf("RESULT %s %f\n", name, total_ns / (double)calls);
  fflush(stdout);
  total_ns = 0;
  calls = 0;
}

void start(void) { MPI_Init(NULL, NULL); }
void finish(void) { MPI_Finalize(); }

int main(void) {
  start();
  for (int i = 0; i < 200000; ++i) send_to_nobody();
  print_mean("c");
  finish();
}
