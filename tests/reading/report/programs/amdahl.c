// amdahl MS [RANK]: ten steps, each with a part that all ranks repeat, or only that one, and a part that they
// divide. It sleeps, so that its times hold on a busy machine.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static void read_mesh(int ms) {
  usleep(1000 * ms);  // SERIAL <b>
  __asm__ volatile("");
}

__attribute__((noinline)) static void relax(int ranks) {
  usleep(60000 / ranks);
  __asm__ volatile("");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int only_rank = argc > 2 ? atoi(argv[2]) : rank;
  for (int step = 0; step < 10; ++step) {
    if (rank == only_rank) read_mesh(atoi(argv[1]));
    relax(ranks);
    MPI_Barrier(MPI_COMM_WORLD);  // CALL
  }
  MPI_Finalize();
}
