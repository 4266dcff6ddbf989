#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "../../../../doubles/nccl_double.h"

// The double reads no buffer, and fixed addresses keep its digest the same in every run.
#define IN ((void*)0x1000)
#define OUT ((void*)0x2000)
// A real driver has to be given a stream that exists.
#ifndef STREAM
#define STREAM ((void*)0x3000)
#endif

#define EXPECT(value, call)                                                \
  do {                                                                     \
    if ((call) != (value)) {                                               \
      fprintf(stderr, "line %d: %s is not %s\n", __LINE__, #call, #value); \
      exit(1);                                                             \
    }                                                                      \
  } while (0)
#define OK(call) EXPECT(ncclSuccess, call)

static inline void wait_until_ready(ncclComm_t comm) {
  int state = ncclInProgress;
  while (state == ncclInProgress) OK(ncclCommGetAsyncError(comm, &state));
}

// Of one rank among `size`, whose others exist nowhere.
static inline ncclComm_t start_without_blocking(int size) {
  ncclUniqueId id;
  ncclConfig_t config = {.blocking = 0};
  ncclComm_t comm = NULL;
  OK(ncclGetUniqueId(&id));
  EXPECT(ncclInProgress, ncclCommInitRankConfig(&comm, size, id, 0, &config));
  return comm;
}
