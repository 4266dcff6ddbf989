// What tracing adds to a call of MPI, UCX and OpenSHMEM, all in one process. usage: layers TURNS COUNT
// Each loop takes turns through the function that the program links, which is Strait's, and through the
// library's own. For every turn it prints the loop's name and the difference in nanoseconds.
#include <dlfcn.h>
#include <mpi.h>
#include <shmem.h>
#include <time.h>

#include "../tests/recording/probes/ucx/programs/loopback.h"

static void* libraries;  // OpenSHMEM's handle, which leads to MPI too
static void* ucx;
static long value, target;
static const ucp_request_param_t plain;

#define CHOOSE(library, name) __typeof__(&name) name##_ = traced ? &name : dlsym(library, #name)

static void mpi_send(int traced, long count) {
  CHOOSE(libraries, MPI_Send);
  while (count-- > 0) MPI_Send_(&value, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void mpi_exchange(int traced, long count) {
  CHOOSE(libraries, MPI_Irecv);
  CHOOSE(libraries, MPI_Send);
  CHOOSE(libraries, MPI_Wait);
  while (count-- > 0) {
    MPI_Request request;
    MPI_Irecv_(&target, 1, MPI_LONG, 0, 7, MPI_COMM_WORLD, &request);
    MPI_Send_(&value, 1, MPI_LONG, 0, 7, MPI_COMM_WORLD);
    MPI_Wait_(&request, MPI_STATUS_IGNORE);
  }
}

static void ucx_put(int traced, long count) {
  CHOOSE(ucx, ucp_put_nbx);
  while (count-- > 0) finish(ucp_put_nbx_(endpoint, &value, sizeof value, remote, key, &plain));
}

static void ucx_exchange(int traced, long count) {
  CHOOSE(ucx, ucp_tag_recv_nbx);
  CHOOSE(ucx, ucp_tag_send_nbx);
  while (count-- > 0) {
    void* request = ucp_tag_recv_nbx_(worker, &target, sizeof target, 7, -1, &plain);
    finish(ucp_tag_send_nbx_(endpoint, &value, sizeof value, 7, &plain));
    finish(request);
  }
}

static void shmem_put_word(int traced, long count) {
  CHOOSE(libraries, shmem_putmem);
  while (count-- > 0) shmem_putmem_(&target, &value, sizeof value, 0);
}

static double time_ns(void (*loop)(int, long), int traced, long count) {
  struct timespec start, end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  loop(traced, count);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  return (1e9 * (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec)) / (double)count;
}

#define MEASURE(loop) printf("RESULT " #loop " %f\n", time_ns(loop, 1, count) - time_ns(loop, 0, count))

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long count = atol(argv[2]);
  shmem_init();
  connect_to_self();
  libraries = dlopen("liboshmem.so", RTLD_LAZY);
  ucx = dlopen("libucp.so.0", RTLD_LAZY);
  CHECK(libraries != NULL && ucx != NULL);
  for (int turn = atoi(argv[1]); turn > 0; --turn) {
    MEASURE(mpi_send);
    MEASURE(ucx_put);
    MEASURE(shmem_put_word);
    MEASURE(mpi_exchange);
    MEASURE(ucx_exchange);
  }
  shmem_finalize();
  return 0;
}
