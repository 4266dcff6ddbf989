// glibc's _dl_find_object, which takes no lock. A build against older headers has it wherever libc does.
#pragma once

#include <link.h>

#include <array>
#include <cstdint>

namespace strait::interpose {

struct FoundObject {
  uint64_t flags;
  uintptr_t start;
  uintptr_t end;
  const link_map* library;
  const char* unwind_index;
  std::array<uint64_t, 7> reserved;
};

// Returns 0 if a library holds the address. The function itself is null before glibc 2.35.
[[gnu::weak, gnu::visibility("default")]] int find_object(uintptr_t address,
                                                          FoundObject* found) asm("_dl_find_object");

}  // namespace strait::interpose
