// All that selection may know of a problem and a device, as numbers. A predicate compares one of them with a
// constant, and equal facts get the same solution.
#pragma once

#include <strait/library.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "compiling/library/gemm/problem_type.h"

namespace strait::runtime {

enum Fact : uint8_t {
  kZero,
  kOne,
  kM,  // the four sizes are in the order of Tensile's indices
  kN,
  kBatch,
  kK,
  kLeadA,  // each is followed by the stride of a batch
  kStrideA,
  kLeadB,
  kStrideB,
  kLeadC,
  kStrideC,
  kLeadD,
  kStrideD,
  kLargestSize,
  kLeadsAgree,  // of C and D
  kStridesAgree,
  kTypes,
  kOperation,
  kHighPrecision,
  kStrided,
  kAlpha,  // a Scalar
  kBeta,
  kIntensity,     // the bits of a double that is not negative, which order as it does
  kInputsIn4GiB,  // elements that a 32-bit offset reaches
  kOutputsIn4GiB,
  kHasWorkspace,
  kWorkspacePerElement,
  kCIsD,
  kDeterministic,
  kCuEfficiency,
  kLaunchableOnly,
  kProcessor,
  kComputeUnits,
  kIsApu,
  kFactCount
};

using Facts = std::array<uint64_t, kFactCount>;

enum Scalar : uint8_t { kAnyScalar, kScalarZero, kScalarOne, kScalarMinusOne };

struct Device {
  std::string target;  // gfx90a:sramecc+:xnack-
  uint32_t compute_units = 0;
  bool is_apu = false;
};

constexpr std::string_view processor_of(std::string_view target) {
  return target.substr(0, target.find(':'));
}
constexpr bool is_nvidia(std::string_view target) { return target.starts_with("sm_"); }

// The facts that stand for a name or for types.
constexpr uint64_t name_fact(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return hash;
}
constexpr uint64_t types_fact(gemm::DataType input, gemm::DataType output) {
  return static_cast<uint64_t>(input) * 0x01010000 + static_cast<uint64_t>(output) * 0x0101;
}
// Of such as Contraction_l_Ailk_Bljk_Cijk_Dijk. No problem has that of a name which is not a GEMM's.
uint64_t operation_fact(std::string_view identifier);

// Throws Failure for a problem that BLAS would refuse.
gemm::ProblemType checked_type(const strait_library_problem& problem);
Facts facts_of(const strait_library_problem& problem, std::string_view target, uint32_t compute_units,
               bool is_apu);
inline Facts facts_of(const strait_library_problem& problem, const Device& device) {
  return facts_of(problem, device.target, device.compute_units, device.is_apu);
}

// S where all three are that, and otherwise such as HHS.
std::string types_name(const gemm::Types& types);
// "HHS NT, m 1, n 2, k 3, batch 4"
std::string describe(const strait_library_problem& problem);

}  // namespace strait::runtime
