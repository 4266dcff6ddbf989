#pragma once

#include <link.h>

#include <cstdint>

namespace strait::interpose {

// dl_iterate_phdr, for which a fork waits. glibc does not free the lock of its list in the child, and Strait
// lists libraries at moments that the program cannot know.
int for_each_library(int (*visit)(dl_phdr_info* library, size_t size, void* data), void* data);

// Grows whenever a library is loaded, and is never 0.
uint64_t count_loads();

}  // namespace strait::interpose
