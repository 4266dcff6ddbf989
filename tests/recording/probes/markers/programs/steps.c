/* Ranges round MPI calls. The innermost calls are under more ranges than a log has levels. */
#include NVTX_HEADER

#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 3; ++i) {
    nvtxRangePushA("step");
    usleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);
    nvtxRangePop();
  }
  int value = 0;
  for (int i = 0; i < 100; ++i) nvtxRangePushA("never popped");
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
