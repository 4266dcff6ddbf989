// usage: asks_for_mpi TIMES [LIBRARY]. It links no MPI, and asks whether one is initialised, as libraries do.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int (*ask)(int*) = dlsym(RTLD_NEXT, "MPI_Initialized");
  int before = 1;
  int after = 0;
  for (int i = atoi(argv[1]); i > 0; --i) ask(&before);
  if (argc > 2) {
    void* mpi = dlopen(argv[2], RTLD_NOW);
    ((int (*)(void*, void*))dlsym(mpi, "MPI_Init"))(NULL, NULL);
    ask(&after);
    ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
  }
  printf("%d %d\n", before, after);
  return 0;
}
