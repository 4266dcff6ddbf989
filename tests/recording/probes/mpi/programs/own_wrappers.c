// A profiling layer of the program's own, for linking with point_to_point.c.
#include "common.h"

static int sends;

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int destination, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buffer, count, type, destination, tag, comm);
}

int MPI_Finalize(void) {
  if (rank_in(WORLD) == 0) printf("sends=%d\n", sends);
  return PMPI_Finalize();
}
