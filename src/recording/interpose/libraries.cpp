#include "recording/interpose/libraries.h"

#include <pthread.h>

#include <cstring>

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
  Segment found;
  find_library([&](const Library& library) {
    for (const auto& header : library.segments) {
      const Segment segment{library.base + header.p_vaddr, header.p_memsz, library.path};
      if (header.p_type == PT_LOAD && segment.holds(reinterpret_cast<uintptr_t>(address))) found = segment;
    }
    return found.bytes != 0;
  });
  return found;
}

Segment Library::extent() const {
  Segment whole{.library = path};
  for (const auto& header : segments) {
    if (header.p_type != PT_LOAD) continue;
    if (whole.bytes == 0) whole.start = base + header.p_vaddr;
    whole.bytes = base + header.p_vaddr + header.p_memsz - whole.start;
  }
  return whole;
}

Library library_at(const void* address) {
  return find_library(
      [&](const Library& library) { return library.extent().holds(reinterpret_cast<uintptr_t>(address)); });
}

const char* file_name_of(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

}  // namespace strait::interpose
