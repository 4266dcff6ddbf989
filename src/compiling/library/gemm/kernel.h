// The generator of GEMM kernels.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "compiling/library/gemm/problem_type.h"

namespace strait::gemm {

// A workgroup computes macro_m by macro_n elements of D, and takes `depth` values of K at a time.
struct Tile {
  uint32_t macro_m = 32;  // MacroTile0
  uint32_t macro_n = 32;  // MacroTile1
  uint32_t depth = 8;     // DepthU
  uint32_t group_m = 16;  // WorkGroup[0]
  uint32_t group_n = 16;  // WorkGroup[1], times WorkGroup[2]

  uint32_t threads() const { return group_m * group_n; }
  uint32_t thread_m() const { return macro_m / group_m; }
  uint32_t thread_n() const { return macro_n / group_n; }

  auto operator<=>(const Tile&) const = default;
};

// Kernels that are equal have the same name and the same code.
struct Kernel {
  ProblemType problem;
  Tile tile;

  auto operator<=>(const Kernel&) const = default;
};

// The tile itself where it fits the processor, and otherwise the nearest that does. `wanted` may hold any
// numbers. The processor is a name without features, such as gfx90a or sm_90. Any other, such as "fallback",
// gets a tile that fits them all, as a catalog that several targets share needs.
Tile fit_tile(const Types& types, Tile wanted, std::string_view processor);

// How many workgroups the compiler must leave registers for. With two, one computes while the other waits.
uint32_t resident_groups(const Types& types, const Tile& tile);

// An identifier, such as Cijk_Ailk_Bljk_SSS_MT128x128x8_WG16x16.
std::string kernel_name(const Kernel& kernel);

// One text without includes, for clang's HIP, hipRTC, NVRTC and nvcc, in C++17. Each kernel is `extern "C"`.
// The kernels must differ and their tiles must come from fit_tile. Throws Error unless can_generate() their
// types.
std::string kernel_source(std::span<const Kernel> kernels);

}  // namespace strait::gemm
