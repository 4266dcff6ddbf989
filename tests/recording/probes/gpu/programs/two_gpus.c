/* Reduces once on each of its first two ordinals. It sets its mask after it has started, as Python programs
 * do. */
#include <stdlib.h>

#include "nccl_double.h"

#pragma weak hipSetDevice
int hipSetDevice(int ordinal);

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) putenv(argv[i]);
  if (hipSetDevice != NULL) hipSetDevice(0);
  ncclComm_t comms[2];
  ncclCommInitAll(comms, 2, (int[]){0, 1});
  for (int i = 0; i < 2; ++i) ncclAllReduce(NULL, NULL, 1, ncclInt8, ncclSum, comms[i], NULL);
}
