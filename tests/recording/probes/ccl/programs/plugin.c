// Linked to the library, and opened by loading.c.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>

#include "common.h"

#pragma weak ncclGather

int use_plugin(void) {
  ncclComm_t comms[2];
  OK(ncclCommInitAll(comms, 2, NULL));
  OK(ncclAllReduce(IN, OUT, 25, ncclFloat32, ncclSum, comms[0], STREAM));
  return ncclGather != NULL;
}

int finds_its_library(void) { return dlsym(RTLD_DEFAULT, "ncclAllReduce") != NULL; }
