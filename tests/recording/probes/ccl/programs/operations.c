// operations RANKS ROOT: every operation once on each rank, in one process. Rank r has GPU 7 - r.
#include "common.h"

int main(int argc, char** argv) {
  EXPECT(3, argc);
  const int size = atoi(argv[1]);
  const int root = atoi(argv[2]);
  const int devices[] = {7, 6, 5, 4};
  ncclComm_t comms[4];
  OK(ncclCommInitAll(comms, size, devices));
  for (int rank = 0; rank < size; ++rank) {
    ncclComm_t comm = comms[rank];
    OK(ncclAllReduce(IN, OUT, 10, ncclFloat32, ncclMax, comm, STREAM));
    OK(ncclAllReduceWithBias(IN, OUT, 11, ncclFloat32, ncclSum, comm, STREAM, IN));
    OK(ncclAllGather(IN, OUT, 12, ncclFloat32, comm, STREAM));
    OK(ncclReduceScatter(IN, OUT, 13, ncclFloat32, ncclSum, comm, STREAM));
    OK(ncclAlltoAll(IN, OUT, 14, ncclFloat32, comm, STREAM));
    OK(ncclAllToAll(IN, OUT, 15, ncclFloat32, comm, STREAM));
    OK(ncclBroadcast(IN, OUT, 16, ncclFloat32, root, comm, STREAM));
    OK(ncclBcast(OUT, 17, ncclFloat32, root, comm, STREAM));
    OK(ncclReduce(IN, OUT, 18, ncclFloat32, ncclMax, root, comm, STREAM));
    OK(ncclGather(IN, OUT, 19, ncclFloat32, root, comm, STREAM));
    OK(ncclScatter(IN, OUT, 20, ncclFloat32, root, comm, STREAM));
    OK(ncclSend(IN, 21, ncclFloat32, (rank + 1) % size, comm, STREAM));
    OK(ncclRecv(OUT, 21, ncclFloat32, (rank + size - 1) % size, comm, STREAM));
    // Everyone sends r + 1 elements to rank r.
    const size_t sent[] = {1, 2, 3, 4};
    const size_t received[] = {rank + 1, rank + 1, rank + 1, rank + 1};
    const size_t offsets[] = {0, 8, 16, 24};
    OK(ncclAlltoAllv(IN, sent, offsets, OUT, received, offsets, ncclFloat32, comm, STREAM));
    OK(ncclAllToAllv(IN, sent, offsets, OUT, received, offsets, ncclFloat64, comm, STREAM));
    OK(ncclCommFinalize(comm));
    OK(ncclCommDestroy(comm));
  }
  printf("%lx\n", double_digest());
  return 0;
}
