// A rank of two, whose non-blocking communicators launch from threads of the NCCL double.
//
// With "hang", the last of the first communicator's operations never ends, and the process is killed.
#include <signal.h>
#include <unistd.h>

#include "../../../../doubles/cuda_double.h"
#include "common.h"

static const struct kernel reduction = {.symbol = "ncclDevKernel_AllReduce", .duration_ns = 1000};
static const struct kernel endless = {.symbol = "ncclDevKernel_AllReduce", .duration_ns = DOUBLE_HANGS};
static const struct kernel other = {.symbol = "_Z4spinl", .duration_ns = 50000000};
static const struct kernel* next = &reduction;

void run_kernels(int device, int count, long duration_ns) {
  (void)device, (void)count, (void)duration_ns;
  double_launch(next, 0);
}

static ncclComm_t join(char name) {
  ncclConfig_t config = {.blocking = 0};
  ncclComm_t comm = NULL;
  const ncclUniqueId id = {{name}};
  EXPECT(ncclInProgress, ncclCommInitRankConfig(&comm, 2, id, atoi(getenv("RANK")), &config));
  wait_until_ready(comm);
  return comm;
}

int main(int argc, char** argv) {
  ncclComm_t first = join(1);
  ncclComm_t second = join(2);
  for (int step = 0; step < 3; ++step) {
    EXPECT(ncclInProgress, ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, first, STREAM));
    double_launch(&other, 1);
    wait_until_ready(first);
    OK(ncclGroupStart());
    OK(ncclBcast(OUT, 1, ncclInt8, 0, second, STREAM));
    EXPECT(ncclInProgress, ncclGroupEnd());
    wait_until_ready(second);
  }
  cudaDeviceSynchronize();
  if (argc > 1 && argv[1][0] == 'h') {
    next = &endless;
    EXPECT(ncclInProgress, ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, first, STREAM));
    sleep(3);
    raise(SIGTERM);
  }
  // Nothing says that the first has launched, so the second's kernel could be of either.
  EXPECT(ncclInProgress, ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, first, STREAM));
  EXPECT(ncclInProgress, ncclBcast(OUT, 1, ncclInt8, 0, second, STREAM));
  return cudaDeviceSynchronize();
}
