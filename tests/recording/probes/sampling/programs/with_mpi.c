#include <mpi.h>

#include "spin.h"

NAMED void compute(void) { SPIN(0.3); }

int main(int argc, char** argv) {
  int rank, size, sent = 1, received;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  compute();
  MPI_Sendrecv(&sent, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, (rank + size - 1) % size, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
