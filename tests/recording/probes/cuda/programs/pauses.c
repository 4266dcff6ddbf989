/* Runs a kernel before, during and after a pause. */
#include "cuda_double.h"

int main(void) {
  static const struct kernel kKernels[] = {{.symbol = "before"}, {.symbol = "paused"}, {.symbol = "after"}};
  double_launch(&kKernels[0], 0);
  cudaProfilerStop();
  double_launch(&kKernels[1], 0);
  cudaProfilerStart();
  double_launch(&kKernels[2], 0);
  return cudaDeviceSynchronize();
}
