// On four PEs: collectives of all of them, of the even ones and of the odd ones.
#include <shmem.h>

static long barrier_work[SHMEM_BARRIER_SYNC_SIZE];
static long broadcast_work[SHMEM_BCAST_SYNC_SIZE];
static long value;

int main(void) {
  shmem_init();
  const int first = shmem_my_pe() % 2;
  for (int i = 0; i < SHMEM_BARRIER_SYNC_SIZE; ++i) barrier_work[i] = SHMEM_SYNC_VALUE;
  for (int i = 0; i < SHMEM_BCAST_SYNC_SIZE; ++i) broadcast_work[i] = SHMEM_SYNC_VALUE;
  shmem_barrier_all();
  shmem_barrier(first, 1, 2, barrier_work);
  shmem_broadcast64(&value, &value, 1, 1, first, 1, 2, broadcast_work);
  shmem_sync_all();
  shmem_barrier(0, 0, 4, barrier_work);
  shmem_finalize();
  return 0;
}
