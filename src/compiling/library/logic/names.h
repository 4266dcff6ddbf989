// Tensile's names for what both the plan and the catalogs mention.
#pragma once

#include <fmt/core.h>

#include <string>

#include "compiling/library/gemm/problem_type.h"

namespace strait::logic {

// Contraction_l_Ailk_BjlkC_Cijk_Dijk
inline std::string operation_name(const gemm::ProblemType& problem) {
  return fmt::format("Contraction_l_A{}{}_B{}{}_Cijk_Dijk", problem.transpose_a ? "lik" : "ilk",
                     problem.conjugate_a ? "C" : "", problem.transpose_b ? "jlk" : "ljk",
                     problem.conjugate_b ? "C" : "");
}

// As rocBLAS sets it on a problem, whatever a logic file says.
inline bool has_high_precision_accumulate(const gemm::Types& types) { return types.compute != types.input; }

}  // namespace strait::logic
