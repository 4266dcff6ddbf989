// Asks for functions as mpi4py 4 does, to use the newer where the library has it. It is built both as a
// program and, with AS_PLUGIN, as a library that the program opens once MPI is running.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

// Open MPI 4 has neither of the first two.
int MPI_Send_c(const void*, long long, MPI_Datatype, int, int, MPI_Comm) __attribute__((weak));
int MPI_Session_init(void) __attribute__((weak));
#pragma weak MPI_Send

static int (*volatile in_a_table)(void) = MPI_Session_init;

void send_with_what_there_is(void) {
  int initialised = 0;
  MPI_Initialized(&initialised);
  printf("%d %d %d %d\n", initialised, MPI_Send_c != NULL, in_a_table != NULL, MPI_Send != NULL);
  if (MPI_Send_c != NULL) {
    MPI_Send_c(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  } else {
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  }
}

#ifndef AS_PLUGIN
int main(int argc, char** argv) {
  printf("%d\n", MPI_Send_c != NULL);
  MPI_Init(&argc, &argv);
  send_with_what_there_is();
  void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  ((void (*)(void))dlsym(plugin, "send_with_what_there_is"))();
  MPI_Finalize();
  return 0;
}
#endif
