// More calls than the analysis holds at once. Their kernels take 100 ns each.
#include "common.h"

int main(void) {
  ncclComm_t comms[2];
  OK(ncclCommInitAll(comms, 2, NULL));
  for (int i = 0; i < 100000; ++i) OK(ncclAllReduce(IN, OUT, 100, ncclInt8, ncclSum, comms[0], STREAM));
  wait_for_gpus();
  return 0;
}
