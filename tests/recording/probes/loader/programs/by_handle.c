// by_handle LIBRARY local|global|deep: uses an MPI that it does not link, as a language's binding does. Rank
// 0 sends 10 messages of 400 bytes.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <string.h>

static void* mpi;

#define CALL(name) ((__typeof__(&name))dlsym(mpi, #name))
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)dlsym(mpi, #global))
#endif

int main(int argc, char** argv) {
  assert(argc == 3 && dlsym(RTLD_DEFAULT, "MPI_Init") == NULL && dlerror() != NULL);
  const int scope = strcmp(argv[2], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
  mpi = dlopen(argv[1], RTLD_LAZY | scope | (strcmp(argv[2], "deep") == 0 ? RTLD_DEEPBIND : 0));
  int rank = 0;
  int data[100] = {0};
  CALL(MPI_Init)(NULL, NULL);
  assert(dlsym(mpi, "MPI_Send") != NULL && dlerror() == NULL);
  CALL(MPI_Comm_rank)(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 10; ++i) {
    if (rank == 0) CALL(MPI_Send)(data, 100, MPI_INT, 1, i, MPI_COMM_WORLD);
    if (rank == 1) CALL(PMPI_Recv)(data, 100, MPI_INT, 0, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return CALL(MPI_Finalize)();
}
