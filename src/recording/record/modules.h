#pragma once

#include <climits>
#include <cstdint>

#include <array>
#include <string_view>

namespace strait::record {

struct Module {
  // Code that belongs to no module, such as a JIT's, keeps these two and an empty path.
  uintptr_t base = 2;
  uintptr_t start = 2;  // of its first segment
  std::array<char, PATH_MAX> path{};
  std::string_view build_id;  // raw bytes, in the module's own mapping
};

Module find_module(uintptr_t address);

}  // namespace strait::record
