// Two steps of a worker of two, on the doubles of NCCL and CUDA. Rank 1 sleeps in place of its second. Rank
// 0's kernel then never ends, and its host does as the argument says: "synchronise" or "sleep".
#include <string.h>
#include <unistd.h>

#include "../../../doubles/cuda_double.h"
#include "../../probes/ccl/programs/common.h"

static struct kernel reduction = {.symbol = "ncclDevKernel_AllReduce", .duration_ns = 1000};

void run_kernels(int device, int count, long duration_ns) {
  (void)device, (void)count, (void)duration_ns;
  double_launch(&reduction, 0);
}

static __attribute__((noinline)) void stay_away(void) {
  while (1) sleep(1);
}

int main(int argc, char** argv) {
  const int rank = atoi(getenv("RANK"));
  ncclComm_t comm = NULL;
  OK(ncclCommInitRank(&comm, 2, (ncclUniqueId){{1}}, rank));
  OK(ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, comm, STREAM));
  cudaDeviceSynchronize();
  if (rank == 1) stay_away();
  reduction.duration_ns = DOUBLE_HANGS;
  OK(ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, comm, STREAM));
  if (strcmp(argv[argc - 1], "sleep") == 0) pause();
  return cudaDeviceSynchronize();
}
