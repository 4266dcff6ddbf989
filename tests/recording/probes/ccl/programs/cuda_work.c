// Gives the NCCL double GPU work through the CUDA double.
#include "../../../../doubles/cuda_double.h"
#include "../../../../doubles/nccl_double.h"

void run_kernels(int device, int count, long duration_ns) {
  // CUPTI's double may read a kernel after its launch has returned.
  struct kernel* spin = malloc(sizeof *spin);
  *spin = (struct kernel){.symbol = "_Z4spinl", .duration_ns = duration_ns};
  cudaSetDevice(device);
  for (int stream = 0; stream < count; ++stream) double_launch(spin, stream);
}

void run_copy(int device, size_t bytes) {
  cudaSetDevice(device);
  cudaMemcpyAsync(NULL, NULL, bytes, cudaMemcpyDeviceToDevice, 0);
}

void wait_for_gpus(void) { cudaDeviceSynchronize(); }
