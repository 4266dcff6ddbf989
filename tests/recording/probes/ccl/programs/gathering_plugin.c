// Built for a newer library than the one that it gets.
#include "common.h"

int call_gather(void) { return ncclGather(IN, OUT, 1, ncclInt8, 0, NULL, STREAM); }
