// Thirty time steps, whose calls all go through one wrapper. Step 17 is slow on rank 1, and step 22 ends
// with a slow checkpoint.
#include <mpi.h>
#include <unistd.h>

__attribute__((noinline)) static int sum(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

__attribute__((noinline)) static int solve(int iterations) {
  int total = 0;
  for (int i = 0; i < iterations; ++i) total += sum(i);
  return total;
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  sum(0);
  for (int step = 0; step < 30; ++step) {
    usleep(20000);
    solve(1 + step * 7 % 4);
    // An optimiser copies the call that follows into this branch.
    if (step == 17 && rank == 1) usleep(600000);
    sum(step);
    if (step % 20 == 2) sum(usleep(step * 25000));
  }
  sum(1);
  MPI_Finalize();
  return 0;
}
