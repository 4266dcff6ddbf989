// MPI calls below functions: as a tail call, and deeper than a log can nest.
#include <mpi.h>

#define FUNCTION __attribute__((noinline))

volatile long sink;

long scale(long value);

FUNCTION int synchronise(void) { return MPI_Barrier(MPI_COMM_WORLD); }

FUNCTION void exchange(int rank) {
  long value = scale(rank);
  MPI_Sendrecv_replace(&value, 1, MPI_LONG, rank ^ 1, 0, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  sink += value;
}

FUNCTION void descend(int depth) {
  long value = 1;
  if (depth > 0) descend(depth - 1);
  if (depth == 0) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  sink += value;
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 5; ++i) exchange(rank);
  synchronise();
  descend(200);
  MPI_Finalize();
}
