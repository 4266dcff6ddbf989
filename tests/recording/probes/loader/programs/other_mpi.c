// A plug-in that is built with another MPI than its host's, and asks it something that needs no job.
#include <assert.h>
#include <mpi.h>

void run(void) {
  int is_initialised = 1;
  MPI_Initialized(&is_initialised);
  assert(!is_initialised);
}
