// Gives the RCCL double GPU work through the HIP double, whose kernels all have one length.
#include "../../../../doubles/nccl_double.h"
#include "../../../../doubles/rocm.h"

void run_kernels(int device, int count, long duration_ns) {
  (void)duration_ns;
  hipSetDevice(device);
  for (int i = 0; i < count; ++i)
    hipLaunchKernel("_Z4spinl", (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL);
}

void run_copy(int device, size_t bytes) {
  hipSetDevice(device);
  hipMemcpyAsync(NULL, NULL, bytes, hipMemcpyDeviceToDevice, NULL);
}

void wait_for_gpus(void) { hipDeviceSynchronize(); }
