// Two steps of a worker of two, on the doubles of NCCL and CUDA. Rank 1 sleeps in place of its second. Rank
// 0's kernel then never ends, and its host does as the argument says: "synchronise" or "sleep".
//
// With "save", another thread of rank 0 writes meanwhile, until the file "go" exists. Then both ranks exit.
// With "crash", rank 1 is killed in place of its sleep.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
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
  while (access("go", F_OK) != 0) usleep(200000);
  _exit(0);
}

static void* save(void* unused) {
  static char checkpoint[1 << 20];
  const int file = open("/dev/null", O_WRONLY);
  while (access("go", F_OK) != 0 && write(file, checkpoint, sizeof checkpoint) > 0) usleep(20000);
  _exit(unused != NULL);
}

int main(int argc, char** argv) {
  const int rank = atoi(getenv("RANK"));
  ncclComm_t comm = NULL;
  OK(ncclCommInitRank(&comm, 2, (ncclUniqueId){{1}}, rank));
  OK(ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, comm, STREAM));
  cudaDeviceSynchronize();
  if (rank == 1 && strcmp(argv[argc - 1], "crash") == 0) raise(SIGKILL);
  if (rank == 1) stay_away();
  reduction.duration_ns = DOUBLE_HANGS;
  OK(ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, comm, STREAM));
  pthread_t writer;
  if (strcmp(argv[argc - 1], "save") == 0) pthread_create(&writer, NULL, save, NULL);
  if (strcmp(argv[argc - 1], "synchronise") != 0) pause();
  return cudaDeviceSynchronize();
}
