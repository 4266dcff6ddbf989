/* Calls CUDA from inside MPI, as a GPU-aware library does: here, from the destructor of an attribute. */
#include <mpi.h>

#include "cuda_double.h"

static int add(MPI_Comm comm, int key, void* value, void* state) {
  static const struct kernel kAdd = {.symbol = "add", .duration_ns = 2000000};
  (void)comm, (void)key;
  cudaMemcpyAsync(value, state, 100, cudaMemcpyHostToDevice, 0);
  double_launch(&kAdd, 0);
  return cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  int rank = 0;
  int key = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  setenv("CUDA_VISIBLE_DEVICES", argv[1 + rank], 1);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, add, &key, NULL);
  for (int i = 0; i <= rank; ++i) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
  }
  MPI_Finalize();
}
