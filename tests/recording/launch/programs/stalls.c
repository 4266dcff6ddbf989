// Rank 1 does not come to a barrier until the file "go" exists. Meanwhile it does as its argument says:
// "sleep", "compute" or "write". The others wait in the barrier, or poll if the second argument is "poll".
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static __attribute__((noinline)) void stay_away(const char* how) {
  FILE* checkpoint = fopen("/dev/null", "w");
  while (access("go", F_OK) != 0) {
    if (strcmp(how, "write") == 0) fputc('.', checkpoint);
    fflush(checkpoint);
    if (strcmp(how, "compute") != 0) usleep(100000);
  }
}

static __attribute__((noinline)) void meet(int polls) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = !polls; !is_done; usleep(20000)) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) stay_away(argv[1]);
  meet(argc > 2);
  MPI_Finalize();
  return 0;
}
