// Tensile's names for what both the plan and the catalogs mention.
#pragma once

#include <string>

#include "compiling/library/gemm/problem_type.h"

namespace strait::logic {

// Contraction_l_Ailk_BjlkC_Cijk_Dijk
inline std::string operation_name(const gemm::ProblemType& problem) {
  return std::string("Contraction_l_A") + (problem.transpose_a ? "lik" : "ilk") +
         (problem.conjugate_a ? "C" : "") + (problem.transpose_b ? "_Bjlk" : "_Bljk") +
         (problem.conjugate_b ? "C" : "") + "_Cijk_Dijk";
}

// As rocBLAS sets it on a problem, whatever a logic file says.
inline bool has_high_precision_accumulate(const gemm::Types& types) { return types.compute != types.input; }

}  // namespace strait::logic
