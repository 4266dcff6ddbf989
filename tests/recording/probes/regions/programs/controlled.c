// After each level it makes twice as many barriers as after the one before.
#include <mpi.h>
#include <stddef.h>

int main(void) {
  const int levels[] = {0, 2, 1, -1, 2};
  MPI_Init(NULL, NULL);
  for (int i = 0; i < 5; ++i) {
    if (MPI_Pcontrol(levels[i], "name") != MPI_SUCCESS) return 1;
    for (int k = 0; k < 1 << i; ++k) MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
