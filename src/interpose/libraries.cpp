#include "interpose/libraries.h"

#include <pthread.h>

#include <span>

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

Segment segment_at(const void* address) {
  Segment found{.start = reinterpret_cast<uintptr_t>(address)};
  for_each_library(
      [](dl_phdr_info* library, size_t /*size*/, void* data) {
        auto& wanted = *static_cast<Segment*>(data);
        for (const auto& header : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          const Segment segment{library->dlpi_addr + header.p_vaddr, header.p_memsz, library->dlpi_name};
          if (header.p_type != PT_LOAD || !segment.holds(wanted.start)) continue;
          wanted = segment;
          return 1;
        }
        return 0;
      },
      &found);
  return found;
}

}  // namespace strait::interpose
