// One of three PEs is late for each of ten collectives, or never comes.
// usage: late_pe barrier|reduction|broadcast|active_set|wait|test|missing|missing_from_set|mismatch
#include <shmem.h>
#include <string.h>
#include <unistd.h>

enum { kSteps = 10, kLate = 2 };

static long sync_arrays[kSteps][SHMEM_SYNC_SIZE];
static long work[kSteps][SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
static long source, target;
static long* flag;
static const char* mode;

static int is(const char* name) { return strcmp(mode, name) == 0; }

// PE 1 comes last to the barrier, but only because it waits for the late one's flag.
static void pass_on(int pe, long step) {
  if (pe == kLate) shmem_long_p(flag, step + 1, 1);
  shmem_quiet();
  if (pe == 1 && is("wait")) shmem_long_wait_until(flag, SHMEM_CMP_GT, step);
  while (pe == 1 && !shmem_long_test(flag, SHMEM_CMP_GT, step)) continue;
  if (pe != kLate) shmem_barrier(0, 0, 2, sync_arrays[step]);
}

int main(int argc, char** argv) {
  mode = argv[argc - 1];
  shmem_init();
  const int pe = shmem_my_pe();
  flag = shmem_calloc(1, sizeof *flag);
  for (int i = 0; i < kSteps * SHMEM_SYNC_SIZE; ++i)
    sync_arrays[i / SHMEM_SYNC_SIZE][i % SHMEM_SYNC_SIZE] = SHMEM_SYNC_VALUE;
  shmem_barrier_all();
  while (pe == kLate && (is("missing") || is("missing_from_set"))) pause();
  if (pe == kLate && is("mismatch"))
    shmem_long_sum_to_all(&target, &source, 1, 0, 0, 3, work[0], sync_arrays[0]);
  for (int step = 0; step < kSteps; ++step) {
    long* sync = sync_arrays[step];
    if (pe == kLate) usleep(100000);
    if (is("barrier") || is("missing") || is("mismatch")) shmem_barrier_all();
    if (is("reduction")) shmem_long_sum_to_all(&target, &source, 1, 0, 0, 3, work[step], sync);
    if (is("broadcast")) shmem_broadcast64(&target, &source, 1, kLate, 0, 0, 3, sync);
    if (pe != 1 && (is("active_set") || is("missing_from_set"))) shmem_barrier(0, 1, 2, sync);
    if (is("wait") || is("test")) pass_on(pe, step);
  }
  while (is("missing_from_set")) pause();
  shmem_finalize();
  return 0;
}
