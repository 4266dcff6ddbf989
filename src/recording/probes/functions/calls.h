// Records the calls of patched functions. stubs.h declares the two hooks.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace strait::functions {

struct Patched {
  uintptr_t body;  // the moved instructions
  uintptr_t site;  // from record::name_site; 0 until its first call
  std::string_view name;
};

// Before the first patch. False when nothing is being recorded.
bool prepare_calls(std::span<Patched> by_number);

}  // namespace strait::functions
