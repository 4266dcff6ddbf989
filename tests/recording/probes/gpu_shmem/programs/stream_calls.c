// Each PE puts to the next and gets from the one before. No two arguments have the same value.
#include <errno.h>
#include <stdio.h>

#include "gpu_shmem.h"

int main(void) {
  void* const dest = (void*)0xd000;
  const void* const source = (void*)0x5000;
  uint64_t* const flag = (uint64_t*)0xf000;
  const int pe = TEAM_PE(WORLD), pes = TEAM_SIZE(WORLD);
  hipStream_t stream;
  hipStreamCreate(&stream);
  printf("%p\n", (void*)stream);

  errno = EDOM;
  for (int i = 0; i < 2; ++i) SHMEM(putmem)(dest, source, 100, (pe + 1) % pes, stream);
  SHMEM(getmem)(dest, source, 30, (pe + pes - 1) % pes, stream);
  SHMEM(putmem_signal)(dest, source, 4, flag, 77, 9, (pe + 1) % pes, stream);
  SHMEM(signal_wait_until)(flag, 5, 78, stream);
  SHMEM(alltoallmem)(WORLD, dest, source, 1000, stream);
  if (pe % 2 == 0) SHMEM(broadcastmem)(EVEN, dest, source, 600, TEAM_SIZE(EVEN) - 1, stream);
  SHMEM(quiet)(stream);
  SHMEM(sync_all)(stream);
  SHMEM(barrier_all)(stream);
#ifdef ROCSHMEM
  SHMEM(signal_add)(flag, 79, (pe + 1) % pes, stream);
#else
  nvshmem_finalize();
#endif
  hipLaunchKernel("own", (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, stream);
  return errno == EDOM ? 0 : 1;
}
