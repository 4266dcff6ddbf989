#pragma once

#include "recording/interpose/libraries.h"

// The linker defines these around this library's code.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];  // NOLINT(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const char __etext[];       // NOLINT(bugprone-reserved-identifier)

namespace strait::interpose {

// Whether the address is in the code of the library that asks.
inline bool is_ours(const void* address) {
  return address >= static_cast<const void*>(__ehdr_start) && address < static_cast<const void*>(__etext);
}

// The shared library that asks, without its path.
inline Library own_library() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(__ehdr_start);
  const auto base = reinterpret_cast<uintptr_t>(header);
  return {base, {reinterpret_cast<const ElfW(Phdr)*>(base + header->e_phoff), header->e_phnum}};
}

}  // namespace strait::interpose
