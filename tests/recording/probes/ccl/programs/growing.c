// Three MPI ranks. The last joins the communicator of the other two, and then each puts data to the next.
#include <mpi.h>

#include "common.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ncclUniqueId ids[2];
  for (int i = 0; i < 2; ++i) OK(ncclGetUniqueId(&ids[i]));
  MPI_Bcast(ids, sizeof ids, MPI_BYTE, 0, MPI_COMM_WORLD);

  ncclComm_t small = NULL;
  ncclComm_t grown = NULL;
  if (rank < 2) OK(ncclCommInitRank(&small, 2, ids[0], rank));
  OK(ncclCommGrow(small, 3, rank != 1 ? &ids[1] : NULL, rank < 2 ? -1 : rank, &grown, NULL));

  OK(ncclReduce(IN, OUT, 1, ncclFloat32, ncclSum, 0, grown, STREAM));
  EXPECT(ncclInvalidArgument, ncclBcast(OUT, 1, ncclFloat32, 3, grown, STREAM));
  OK(ncclBcast(OUT, 1, ncclFloat32, 0, grown, STREAM));
  OK(ncclAllReduce(IN, OUT, 1, ncclFloat32, ncclSum, grown, STREAM));

  OK(ncclPutSignal(IN, 10 + rank, ncclFloat64, (rank + 1) % 3, OUT, 64, 0, 0, 0, grown, STREAM));
  OK(ncclSignal((rank + 1) % 3, 0, 0, 0, grown, STREAM));
  ncclWaitSignalDesc_t awaited = {.opCnt = 2, .peer = (rank + 2) % 3};
  OK(ncclWaitSignal(1, &awaited, grown, STREAM));
  MPI_Finalize();
  return 0;
}
