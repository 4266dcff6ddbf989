#pragma once

#include <link.h>

#include <cstdint>

namespace strait::interpose {

// dl_iterate_phdr, for which a fork waits. glibc does not free the lock of its list in the child, and Strait
// lists libraries at moments that the program cannot know.
int for_each_library(int (*visit)(dl_phdr_info* library, size_t size, void* data), void* data);

// Grows whenever a library is loaded, and is never 0.
uint64_t count_loads();

struct Segment {
  uintptr_t start = 0;
  uintptr_t bytes = 0;
  const char* library = "";  // its path; empty for the executable

  [[nodiscard]] bool holds(uintptr_t address) const { return address - start < bytes; }
};

// The loaded segment that holds the address; empty if none does.
Segment segment_at(const void* address);

}  // namespace strait::interpose
