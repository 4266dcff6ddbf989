#pragma once

#include <link.h>

#include <cstdint>
#include <span>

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

// It points into the library, and so is valid for as long as that is loaded.
struct Library {
  uintptr_t base = 0;
  std::span<const ElfW(Phdr)> segments;
  const char* path = "";  // empty for the executable

  // From the start of its first segment to the end of its last.
  [[nodiscard]] Segment extent() const;
};

inline Library library_of(const dl_phdr_info& info) {
  return {info.dlpi_addr, {info.dlpi_phdr, info.dlpi_phnum}, info.dlpi_name};
}

// The first library, in the order of loading, that `accept` takes. It has no segments if there is none.
// `accept` runs under the lock of the list, and so cannot ask the loader anything.
template <class Accept>
Library find_library(Accept accept) {
  struct Search {
    Accept& accept;
    Library found;
  } search{accept, {}};
  for_each_library(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        auto& wanted = *static_cast<Search*>(data);
        if (!wanted.accept(library_of(*info))) return 0;
        wanted.found = library_of(*info);
        return 1;
      },
      &search);
  return search.found;
}

Library library_at(const void* address);

const char* file_name_of(const char* path);

}  // namespace strait::interpose
