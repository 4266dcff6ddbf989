/* Completes as many requests as its argument says with one MPI_Waitall. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int count = atoi(argv[1]);
  MPI_Request* requests = calloc(count, sizeof *requests);
  MPI_Status* statuses = calloc(count, sizeof *statuses);
  for (int i = 0; i < count; i += 2) {
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Isend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i + 1]);
  }
  MPI_Waitall(count, requests, statuses);
  return MPI_Finalize();
}
