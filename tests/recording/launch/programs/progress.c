/* Meets the other ranks every 10 ms, for a minute. Rank 0 creates the file "running" after 20 rounds. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < 6000; ++round) {
    double sum = 1;
    /* Rank 0 is usually inside the call when the job is ended, and the others are outside. */
    usleep(rank == 0 ? 2000 : 10000);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0 && round == 20) fclose(fopen("running", "w"));
  }
  MPI_Finalize();
  return 0;
}
