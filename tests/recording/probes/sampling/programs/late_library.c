// Rank 0 computes in a library and sleeps, while rank 1 spins in a barrier.
#include <mpi.h>
#include <unistd.h>

void in_plugin(double seconds);

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    in_plugin(0.3);
    usleep(500000);  // SLEEP
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
