// One call of each function that rocprofiler-systems names in its categories and Open MPI has.
#include <shmem.h>

static long from[4], into[4], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 4], sync[SHMEM_SYNC_SIZE];

int main(void) {
  for (int i = 0; i < SHMEM_SYNC_SIZE; ++i) sync[i] = SHMEM_SYNC_VALUE;
  shmem_init();
  const int pe = shmem_my_pe(), pes = shmem_n_pes();
  shmem_quiet();
  shmem_fence();
  shmem_barrier_all();
  shmem_barrier(0, 0, pes, sync);
  shmem_putmem(into, from, 8, pe);
  shmem_getmem(into, from, 8, pe);
  shmem_putmem_nbi(into, from, 8, pe);
  shmem_getmem_nbi(into, from, 8, pe);
  shmem_put32(into, from, 1, pe);
  shmem_get64(into, from, 1, pe);
  shmem_broadcast32(into, from, 1, 0, 0, 0, pes, sync);
  shmem_collect32(into, from, 1, 0, 0, pes, sync);
  shmem_fcollect32(into, from, 1, 0, 0, pes, sync);
  shmem_alltoall32(into, from, 1, 0, 0, pes, sync);
  shmem_long_sum_to_all(into, from, 1, 0, 0, pes, work, sync);
  shmem_long_min_to_all(into, from, 1, 0, 0, pes, work, sync);
  shmem_long_max_to_all(into, from, 1, 0, 0, pes, work, sync);
  shmem_long_and_to_all(into, from, 1, 0, 0, pes, work, sync);
  shmem_long_or_to_all(into, from, 1, 0, 0, pes, work, sync);
  shmem_long_set(into, 1, pe);
  shmem_long_cswap(into, 1, 2, pe);
  shmem_long_fadd(into, 1, pe);
  shmem_long_finc(into, pe);
  shmem_long_add(into, 1, pe);
  shmem_long_inc(into, pe);
  shmem_long_swap(into, 1, pe);
  shmem_long_fetch(into, pe);
  shmem_free(shmem_realloc(shmem_malloc(8), 16));
  shfree(shmalloc(8));
  shmem_align(64, 8);
  shmem_finalize();
  return 0;
}
