// Computes in an inlined function, and makes one barrier. With an argument it first creates that file, and
// waits for the end of its input.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static inline __attribute__((always_inline)) void relax(void) {
  for (volatile int turn = 0; turn < 200000; ++turn) continue;
}

__attribute__((noinline)) void solve(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) relax();
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    fclose(fopen(argv[1], "w"));
    while (getchar() != EOF) continue;
  }
  MPI_Init(&argc, &argv);
  solve();
  return MPI_Finalize();
}
