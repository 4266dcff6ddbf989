// Four MPI ranks, with a GPU each. In every communicator each member sends to the next.
#include <mpi.h>

#include "common.h"

static void send_round(ncclComm_t comm, size_t bytes) {
  int rank = 0;
  int size = 0;
  OK(ncclCommUserRank(comm, &rank));
  OK(ncclCommCount(comm, &size));
  OK(ncclGroupStart());
  OK(ncclSend(IN, bytes, ncclInt8, (rank + 1) % size, comm, STREAM));
  OK(ncclRecv(OUT, bytes, ncclInt8, (rank + size - 1) % size, comm, STREAM));
  OK(ncclGroupEnd());
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double_set_device(rank);
  ncclUniqueId ids[3];
  for (int i = 0; i < 3; ++i) OK(ncclGetUniqueId(&ids[i]));
  MPI_Bcast(ids, sizeof ids, MPI_BYTE, 0, MPI_COMM_WORLD);

  ncclComm_t world = NULL;
  OK(ncclCommInitRank(&world, 4, ids[0], rank));
  send_round(world, 1);
  OK(ncclGather(IN, OUT, 5, ncclFloat16, 2, world, STREAM));

  // Ranks 0 and 3 keep their numbers, and their neighbours do not.
  ncclComm_t swapped = NULL;
  OK(ncclCommInitRankScalable(&swapped, 4, rank == 1 || rank == 2 ? 3 - rank : rank, 1, &ids[1], NULL));
  send_round(swapped, 10);

  ncclComm_t even = NULL;
  OK(ncclCommSplit(world, rank % 2 == 0 ? 0 : -1, 0, &even, NULL));
  if (even != NULL) send_round(even, 100);

  if (rank != 1) {
    int excluded = 1;
    ncclComm_t rest = NULL;
    OK(ncclCommShrink(world, &excluded, 1, &rest, NULL, 0));
    send_round(rest, 1000);
  }

  ncclComm_t half = NULL;
  OK(ncclCommSplit(world, rank % 2, -rank - 1, &half, NULL));
  send_round(half, 10000);

  // One id twice, as under NCCL_COMM_ID, and in two orders: nobody can tell who receives.
  for (int i = 0; i < 2; ++i) {
    ncclComm_t twin = NULL;
    OK(ncclCommInitRank(&twin, 4, ids[2], i == 0 ? rank : 3 - rank));
    send_round(twin, 100000);
  }
  MPI_Finalize();
  return 0;
}
