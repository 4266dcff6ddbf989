// kernels GPUS: calls whose GPU work has a known length. This process has GPUS of a communicator's four
// ranks.
#include "common.h"

enum { kMillion = 1000000 };

int main(int argc, char** argv) {
  EXPECT(2, argc);
  const int gpus = atoi(argv[1]);
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  ncclComm_t comms[4] = {NULL};
  for (int gpu = gpus - 1; gpu >= 0; --gpu) {
    double_set_device(gpu);
    OK(ncclCommInitRank(&comms[gpu], 4, id, gpu));
  }
  ncclComm_t comm = comms[0];
  run_kernels(0, 1, kMillion);
  for (int i = 0; i < 3; ++i) OK(ncclAllReduce(IN, OUT, kMillion, ncclFloat16, ncclSum, comm, STREAM));
  run_kernels(0, 1, kMillion);
  wait_for_gpus();
  OK(ncclAllGather(IN, OUT, 4 * kMillion, ncclInt8, comm, STREAM));
  wait_for_gpus();

  OK(ncclGroupStart());
  for (int gpu = 0; gpu < gpus; ++gpu) {
    OK(ncclGroupStart());
    OK(ncclBroadcast(IN, OUT, (gpu + 1) * kMillion, ncclInt8, 0, comms[gpu], STREAM));
    OK(ncclGroupEnd());
    OK(ncclReduce(IN, OUT, 3 * kMillion, ncclInt8, ncclSum, 0, comms[gpu], STREAM));
  }
  OK(ncclGroupEnd());

  OK(ncclGroupStart());
  OK(ncclSend(IN, kMillion, ncclInt8, 1, comm, STREAM));
  OK(ncclRecv(OUT, kMillion, ncclInt8, 3, comm, STREAM));
  OK(ncclGroupEnd());

  OK(ncclGather(IN, OUT, kMillion, ncclInt8, 1, comm, STREAM));
  OK(ncclScatter(IN, OUT, kMillion, ncclInt8, 1, comm, STREAM));
  OK(ncclReduceScatter(IN, OUT, kMillion, ncclInt8, ncclSum, comm, STREAM));
  OK(ncclAlltoAll(IN, OUT, kMillion, ncclInt8, comm, STREAM));

  // Its kernel comes from another thread, and its own thread only makes a small copy.
  ncclComm_t lazy = start_without_blocking(2);
  wait_until_ready(lazy);
  EXPECT(ncclInProgress, ncclAllReduce(IN, OUT, kMillion, ncclInt8, ncclSum, lazy, STREAM));

  ncclComm_t alone = NULL;
  OK(ncclCommInitAll(&alone, 1, NULL));
  OK(ncclAllReduce(OUT, OUT, 5 * kMillion, ncclInt8, ncclSum, alone, STREAM));
  OK(ncclAllReduce(IN, OUT, kMillion, ncclInt8, ncclSum, alone, STREAM));
  wait_for_gpus();
  return 0;
}
