// Rank 1 is late for each of ten calls that all members make, and that MPI does not count as collectives.
// usage: together FUNCTION
#include <mpi.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Group everyone;
  MPI_Comm_group(MPI_COMM_WORLD, &everyone);
  // One name, open twice: the calls on each handle are numbered apart.
  MPI_File shared;
  MPI_File own;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &shared);
  MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_WRONLY, MPI_INFO_NULL, &own);
  for (int step = 0; step < 10; ++step) {
    if (rank == 0) MPI_File_write_at_all(own, 8, &step, 1, MPI_INT, MPI_STATUS_IGNORE);
    if (rank == 1) usleep(50000);
    MPI_Comm made = MPI_COMM_NULL;
    if (strcmp(argv[1], "MPI_File_write_at_all") == 0) {
      MPI_File_write_at_all(shared, 4 * rank, &step, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
    if (strcmp(argv[1], "MPI_Comm_split") == 0) MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &made);
    if (strcmp(argv[1], "MPI_Comm_create_group") == 0)
      MPI_Comm_create_group(MPI_COMM_WORLD, everyone, 0, &made);
    if (made != MPI_COMM_NULL) MPI_Comm_free(&made);
  }
  MPI_File_close(&own);
  MPI_File_close(&shared);
  MPI_Group_free(&everyone);
  MPI_Finalize();
  return 0;
}
