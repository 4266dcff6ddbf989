// The GPU runs each kernel well after its launch, and reports all of them at the end.
#include <strait/regions.h>

#include "cuda_double.h"

int main(void) {
  static const struct kernel kKept = {.symbol = "kept", .duration_ns = 5000000};
  static const struct kernel kLeftOut = {.symbol = "left_out", .duration_ns = 5000000};
  for (int i = 0; i < 3; ++i) {
    double_launch(&kKept, 0);
    strait_pause();
    double_launch(&kLeftOut, 0);
    strait_resume();
  }
  return cudaDeviceSynchronize();
}
