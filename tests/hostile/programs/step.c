// The unit of work of these tests. It is a region, a function that can be instrumented, a request to the
// kernel cache and, with WITH_MPI, a message. The caller counts its steps, so a test knows what must be
// recorded.
#include "step.h"

#include <pthread.h>
#include <stdlib.h>
#include <strait/cache.h>
#include <strait/regions.h>
#include <string.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static strait_cache* cache;

static void open_cache(void) {
  if (strait_cache_open(NULL, NULL, &cache) != STRAIT_CACHE_OK) abort();
}

void close_cache(void) { strait_cache_close(cache); }

static int compile(void* kernel, strait_cache_buffer* code) {
  return *(long*)kernel < 0 ? 1 : (int)strait_cache_buffer_append(code, kernel, sizeof(long));
}

__attribute__((noipa)) void one_step(long kernel) {
  static pthread_once_t opened = PTHREAD_ONCE_INIT;
  pthread_once(&opened, open_cache);
  strait_region_begin("step");
  strait_cache_key key = {{0}};
  strait_cache_key_add(&key, &kernel, sizeof kernel);
  strait_cache_buffer* code = NULL;
  const strait_cache_status status = strait_cache_get_or_compile(cache, &key, compile, &kernel, &code);
  if (status != (kernel < 0 ? STRAIT_CACHE_COMPILE_FAILED : STRAIT_CACHE_OK)) abort();
  if (kernel >= 0 && memcmp(strait_cache_buffer_data(code), &kernel, sizeof kernel) != 0) abort();
  if (kernel >= 0) strait_cache_buffer_free(code);
#ifdef WITH_MPI
  MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
#endif
  strait_region_end();
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noipa)) void compute(void) {
  for (const double end = cpu_seconds() + 0.08; cpu_seconds() < end;) {
    for (volatile int i = 0; i < 100000; i = i + 1) {
    }
  }
}
