// Calls from each category. With an argument it is a program of the old kind, which never finalises, and with
// a second it uses MPI too.
#include <mpi.h>
#include <shmem.h>

static long from[4], into[4], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 4], syncs[2][SHMEM_SYNC_SIZE];

int main(int argc, char** argv) {
  (void)argv;
  for (int i = 0; i < SHMEM_SYNC_SIZE; ++i) syncs[0][i] = syncs[1][i] = SHMEM_SYNC_VALUE;
  if (argc > 1) {
    start_pes(0);
  } else {
    shmem_init();
  }
  const int pes = shmem_n_pes();
  shfree(shmem_malloc(8));
  shmem_putmem(into, from, 8, pes - 1);
  shmem_long_put_nbi(into, from, 1, pes - 1);
  shmem_long_atomic_inc(into + 1, 0);
  shmem_barrier_all();
  shmem_fcollect64(into, from, 1, 0, 0, pes, syncs[0]);
  shmem_long_sum_to_all(into, from, 1, 0, 0, pes, work, syncs[1]);
  if (argc > 2) MPI_Barrier(MPI_COMM_WORLD);
  if (argc == 1) shmem_finalize();
  return 0;
}
