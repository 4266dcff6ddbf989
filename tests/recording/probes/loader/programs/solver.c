// A plug-in that reaches MPI in several ways. With DEPENDENCY, it is the library that the plug-in links.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

void exchange(void);

#ifdef DEPENDENCY
static int started = 0;

__attribute__((constructor)) static void start(void) { started = MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS; }

// Rank 0 sends 10 messages of 400 bytes.
void exchange(void) {
  assert(started);
  int rank = 0;
  int data[100] = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 10; ++i) {
    if (rank == 0) MPI_Send(data, 100, MPI_INT, 1, i, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(data, 100, MPI_INT, 0, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}
#else
static __typeof__(MPI_Barrier)* volatile in_a_table = MPI_Barrier;

// The messages are sent before the host has asked for a symbol.
__attribute__((constructor)) static void start(void) { exchange(); }

void run(void) {
  in_a_table(MPI_COMM_WORLD);
  ((__typeof__(MPI_Barrier)*)dlsym(RTLD_DEFAULT, "MPI_Barrier"))(MPI_COMM_WORLD);
  void* self = dlopen("$ORIGIN/solver", RTLD_NOW | RTLD_NOLOAD);
  assert(self != NULL);
  ((__typeof__(MPI_Barrier)*)dlsym(self, "MPI_Barrier"))(MPI_COMM_WORLD);
  dlclose(self);
}
#endif
