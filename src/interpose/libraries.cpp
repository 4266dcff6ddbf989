#include "interpose/libraries.h"

#include <pthread.h>

namespace strait::interpose {
namespace {

// Listings share it, since one may begin in a thread that already has the loader's lock.
pthread_rwlock_t listing = PTHREAD_RWLOCK_INITIALIZER;
// A signal handler can fork inside a listing, and a fork handler can list.
[[gnu::tls_model("initial-exec")]] constinit thread_local int holds = 0;

void hold_alone() {
  if (holds++ == 0) pthread_rwlock_wrlock(&listing);
}

void release() {
  if (holds == 1) pthread_rwlock_unlock(&listing);
  --holds;
}

void start_afresh() {
  listing = PTHREAD_RWLOCK_INITIALIZER;
  if (--holds != 0) pthread_rwlock_rdlock(&listing);
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(hold_alone, release, start_afresh); }

}  // namespace

int for_each_library(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
  if (holds++ == 0) pthread_rwlock_rdlock(&listing);
  const int result = dl_iterate_phdr(visit, data);
  release();
  return result;
}

uint64_t count_loads() {
  uint64_t loads = 0;
  for_each_library(
      [](dl_phdr_info* library, size_t /*size*/, void* count) {
        *static_cast<uint64_t*>(count) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

}  // namespace strait::interpose
