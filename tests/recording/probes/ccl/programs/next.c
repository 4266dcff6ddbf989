// Another tool's wrapper, which finds the function after its own.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>

#include "common.h"

int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm, void* stream) {
  __typeof__(ncclAllReduce)* next = (__typeof__(next))dlsym(RTLD_NEXT, "ncclAllReduce");
  EXPECT(1, next != NULL && next != ncclAllReduce);
  puts("wrapped");
  return next(in, out, count, type, op, comm, stream);
}

int atoi(const char* text) {
  int (*next)(const char*) = (int (*)(const char*))dlsym(RTLD_NEXT, "atoi");
  EXPECT(1, next != NULL && next != atoi);
  return next(text);
}
