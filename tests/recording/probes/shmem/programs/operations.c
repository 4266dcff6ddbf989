// Each PE works on the next one, with a size of its own for each form, and checks what arrives.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed at line %d\n", __LINE__), exit(1)))

static long from[256], into[256], pulled[256], counter, flag, lock;
static long syncs[6][SHMEM_SYNC_SIZE];
static double work[256], numbers[8] = {1}, sums[8], real;
static float single;
static long double extended;

static void accesses(int next) {
  shmem_putmem(into, from, 11, next);
  shmem_int_put((int*)into, (int*)from, 3, next);
  shmem_put128(into, from, 2, next);
  shmem_short_put_nbi((short*)into, (short*)from, 7, next);
  shmem_long_iput(into, from, 3, 2, 5, next);
  shmem_getmem(pulled, from, 13, next);
  shmem_get32_nbi(pulled, from, 9, next);
  shmem_iget64(pulled, from, 2, 4, 6, next);
  shmem_float_p(&single, 1.5F, next);
  shmem_double_p(&real, 2.5, next);
  shmem_longdouble_p(&extended, 3.5L, next);
  shmem_quiet();
  CHECK(shmem_float_g(&single, next) == 1.5F);
  CHECK(shmem_double_g(&real, next) == 2.5);
  CHECK(shmem_longdouble_g(&extended, next) == 3.5L);

  shmem_ctx_t context;
  CHECK(shmem_ctx_create(0, &context) == 0);
  shmem_ctx_putmem_nbi(context, into, from, 17, next);
  shmem_ctx_double_p(context, &real, 4.5, next);
  shmem_ctx_long_iget(context, pulled, from, 2, 3, 4, next);
  shmem_ctx_quiet(context);
  CHECK(shmem_ctx_double_g(context, &real, next) == 4.5);
  shmem_ctx_destroy(context);
}

static void atomics(int next) {
  shmem_long_atomic_add(&counter, 5, next);
  CHECK(shmem_long_atomic_fetch_inc(&counter, next) == 5);
  CHECK(shmem_long_atomic_compare_swap(&counter, 6, 9, next) == 6);
  CHECK(shmem_long_atomic_fetch(&counter, next) == 9);
  CHECK(shmem_double_atomic_swap(&real, 5.5, next) == 4.5);
}

static void collectives(int pes) {
  shmem_broadcast64(into, from, 3, pes / 2, 0, 0, pes, syncs[0]);
  shmem_fcollect32(into, from, 5, 0, 0, pes, syncs[1]);
  shmem_collect64(into, from, 2, 0, 0, pes, syncs[2]);
  shmem_alltoall64(into, from, 4, 0, 0, pes, syncs[3]);
  shmem_double_sum_to_all(sums, numbers, 7, 0, 0, pes, work, syncs[4]);
  CHECK(sums[0] == pes);
}

int main(void) {
  for (int i = 0; i < 6 * SHMEM_SYNC_SIZE; ++i)
    syncs[i / SHMEM_SYNC_SIZE][i % SHMEM_SYNC_SIZE] = SHMEM_SYNC_VALUE;
  shmem_init();
  const int pes = shmem_n_pes();
  const int next = (shmem_my_pe() + 1) % pes;
  shmem_free(shmem_malloc(100));
  accesses(next);
  atomics(next);
  for (int i = 0; i < 1000; ++i) CHECK(!shmem_long_test(&flag, SHMEM_CMP_EQ, 7));
  shmem_barrier_all();
  shmem_set_lock(&lock);
  shmem_clear_lock(&lock);
  shmem_long_p(&flag, 1, next);
  shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
  collectives(pes);
  shmem_finalize();
  return 0;
}
