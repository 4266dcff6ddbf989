// A call of each communication library. Open MPI's OpenSHMEM brings MPI and UCX; the GPU's two are doubles.
#include <mpi.h>
#include <shmem.h>

#include "gpu_shmem.h"
#include "nccl_double.h"

static long from, into;

int main(void) {
  shmem_init();
  shmem_putmem(&into, &from, sizeof from, 1 - shmem_my_pe());
  MPI_Barrier(MPI_COMM_WORLD);

  hipStream_t stream;
  hipStreamCreate(&stream);
  SHMEM(barrier_all)(stream);

  const int device = 0;
  ncclComm_t comm;
  ncclCommInitAll(&comm, 1, &device);
  ncclAllReduce(&from, &into, 1, ncclFloat32, ncclSum, comm, stream);
  shmem_finalize();
  return 0;
}
