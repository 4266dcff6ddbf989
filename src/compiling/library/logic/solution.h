// The two large maps of a logic file: the problem type and a solution.
#pragma once

#include <optional>
#include <string>

#include "compiling/library/gemm/kernel.h"
#include "compiling/library/logic/yaml_reader.h"

namespace strait::logic {

// A problem type as a file writes it, where keys may be missing.
struct StatedProblem {
  uint32_t line = 0;
  std::optional<gemm::DataType> input;
  std::optional<gemm::DataType> output;
  std::optional<gemm::DataType> compute;
  bool high_precision_accumulate = false;
  std::array<std::optional<bool>, 2> transposed;           // of A and B
  std::array<std::optional<bool>, 2> transposed_by_index;  // as their index assignments have it
  gemm::ProblemType plain;                                 // the members that need no deriving
  std::string_view unsupported_key;
};

// Changes only what the map gives.
void take_problem(YamlReader& reader, StatedProblem& stated);
gemm::ProblemType resolve(const YamlReader& reader, const StatedProblem& stated);
// Empty if there are kernels for it.
std::string why_unsupported(const StatedProblem& stated, const gemm::ProblemType& problem);

// Each solution repeats the file's problem type, and is refused if it gives another. `of_file` is null where
// the file's comes later.
gemm::Tile take_solution(YamlReader& reader, const StatedProblem* of_file);

}  // namespace strait::logic
