// The arguments of a source kernel, as Tensile's loader packs them. The generator declares them from this
// layout, and the runtime packs them by it.
//
// A launch has Tile::threads() threads in one dimension, no dynamic shared memory, and a grid of
// ceil(M / macro_m) by ceil(N / macro_n) by batch.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "compiling/library/gemm/problem_type.h"

namespace strait::gemm {

// In the order of the buffer. Offsets, strides and sizes count elements.
enum class Argument : uint8_t {
  kD,
  kC,
  kA,
  kB,
  kOffsetD,  // the four offsets come with arrays of pointers only
  kOffsetC,
  kOffsetA,
  kOffsetB,
  kAlpha,
  kBeta,
  kLeadD,
  kStrideD,
  kLeadC,
  kStrideC,
  kLeadA,
  kStrideA,
  kLeadB,
  kStrideB,
  kM,
  kN,
  kBatches,
  kK,
  kStagger,  // the last three are declared and never read
  kTilesM,
  kTilesN,
};

// Indexed by Argument.
inline constexpr std::array<std::string_view, 25> kArgumentNames{
    "d",    "c",      "a",        "b",      "offset_d", "offset_c", "offset_a", "offset_b", "alpha",
    "beta", "lead_d", "stride_d", "lead_c", "stride_c", "lead_a",   "stride_a", "lead_b",   "stride_b",
    "m",    "n",      "batches",  "k",      "stagger",  "tiles_m",  "tiles_n"};

// A catalog gives this as staggerU. With zero, Tensile's loader would send fewer bytes than the kernel
// declares.
inline constexpr uint32_t kCatalogStaggerU = 32;

struct ArgumentSlot {
  uint32_t offset_bytes = 0;
  uint32_t bytes = 0;  // 0: this problem type has no such argument
};

struct ArgumentLayout {
  std::array<ArgumentSlot, kArgumentNames.size()> slots;
  uint32_t bytes = 0;  // to the end of the last argument, with no padding after it

  constexpr const ArgumentSlot& operator[](Argument argument) const {
    return slots.at(static_cast<size_t>(argument));
  }
};

inline constexpr uint32_t kMaxArgumentBytes = 156;

// `has_stagger` is false only for a kernel of Tensile's whose staggerU is zero.
constexpr ArgumentLayout argument_layout(const ProblemType& problem, bool has_stagger = true) {
  ArgumentLayout layout;
  for (size_t index = 0; index < layout.slots.size(); ++index) {
    const auto argument = static_cast<Argument>(index);
    uint32_t bytes = argument < Argument::kAlpha ? 8 : 4;
    uint32_t alignment = bytes;
    if (argument == Argument::kAlpha || argument == Argument::kBeta) {
      bytes = row_of(problem.types.compute).bytes;
      alignment = row_of(problem.types.compute).alignment_bytes;
    }
    if (argument >= Argument::kOffsetD && argument <= Argument::kOffsetB && problem.strided_batched) continue;
    if (argument == Argument::kBeta && !problem.use_beta) continue;
    if (argument == Argument::kStagger && !has_stagger) continue;
    const uint32_t offset = (layout.bytes + alignment - 1) / alignment * alignment;
    layout.slots.at(index) = {offset, bytes};
    layout.bytes = offset + bytes;
  }
  return layout;
}

static_assert(argument_layout({.types = kGeneratedTypes[3], .strided_batched = false}).bytes ==
              kMaxArgumentBytes);

}  // namespace strait::gemm
