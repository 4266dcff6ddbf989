/* Rank 1 holds 64 MiB more than rank 0, and writes 32 MiB more. Rank 0 outlives it. */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const size_t bytes = rank == 1 ? 64 << 20 : 2;
  char* memory = memset(malloc(bytes), 1, bytes);
  if (write(open("/dev/null", O_WRONLY), memory, bytes / 2) < 0) return 1;
  MPI_Barrier(MPI_COMM_WORLD);
  usleep(600000);
  MPI_Finalize();
  if (rank == 0) usleep(300000);
  return 0;
}
