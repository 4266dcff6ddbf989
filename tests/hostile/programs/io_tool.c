// A preloaded tool in the manner of an I/O profiler. It replaces functions that Strait itself calls, asks MPI
// for the time in them, and wraps MPI through PMPI. It prints the number of sends that it saw.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/types.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int sends;
static int is_running;
static __thread int is_inside;

static void note_io(void) {
  if (is_inside) return;
  is_inside = 1;
  int initialised = 0;
  PMPI_Initialized(&initialised);
  if (initialised && is_running) PMPI_Wtime();
  is_inside = 0;
}

int open(const char* path, int flags, int mode) {
  note_io();
  return NEXT(open)(path, flags, mode);
}

int close(int fd) {
  note_io();
  return NEXT(close)(fd);
}

int MPI_Init(int* argc, char*** argv) {
  const int result = PMPI_Init(argc, argv);
  is_running = 1;
  return result;
}

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Finalize(void) {
  int total = 0;
  is_running = 0;
  PMPI_Allreduce(&sends, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  fprintf(stderr, "the tool saw %d sends\n", total);
  return PMPI_Finalize();
}
