#include "compiling/library/logic/solution.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace strait::logic {
namespace {

using gemm::DataType;
using Kind = YamlReader::Kind;

DataType take_data_type(YamlReader& reader) {
  std::optional<int64_t> code = reader.kind() == Kind::kScalar ? parse_integer(reader.text()) : std::nullopt;
  for (size_t index = 0; !code && index < gemm::kDataTypes.size(); ++index) {
    if (same_word(reader.text(), gemm::kDataTypes[index].letters)) code = index;
  }
  if (!code || *code < 0 || *code >= std::ssize(gemm::kDataTypes)) {
    reader.refuse(fmt::format("a code from 0 to {}, or letters such as S", gemm::kDataTypes.size() - 1));
  }
  reader.advance();
  return static_cast<DataType>(*code);
}

template <auto kMember>
void take_type(YamlReader& reader, StatedProblem& stated) {
  stated.*kMember = take_data_type(reader);
}

template <auto kMember>
void take_plain(YamlReader& reader, StatedProblem& stated) {
  stated.plain.*kMember = reader.take_boolean();
}

template <size_t kMatrix>
void take_transpose(YamlReader& reader, StatedProblem& stated) {
  stated.transposed[kMatrix] = reader.take_boolean();
}

// The indices of a batched GEMM are 0 for M, 1 for N, 2 for the batch and 3 for K.
template <size_t kMatrix>
void take_assignments(YamlReader& reader, StatedProblem& stated) {
  using Indices = std::array<uint32_t, 4>;
  constexpr uint32_t kNone = UINT32_MAX;
  Indices indices{kNone, kNone, kNone, kNone};
  reader.take_counts(indices, 0);
  const bool k_first = indices == Indices{3, kMatrix, 2, kNone};
  if (k_first || indices == Indices{kMatrix, 3, 2, kNone}) {
    stated.transposed_by_index[kMatrix] = k_first == (kMatrix == 0);
  } else {
    stated.unsupported_key = reader.subject();
  }
}

// For what the kernels lack, and files switch off with false, 0 or an empty list.
void take_absent_feature(YamlReader& reader, StatedProblem& stated) {
  if (reader.take_null()) return;
  bool is_off = false;
  if (reader.kind() == Kind::kList) {
    reader.advance();
    is_off = reader.kind() == Kind::kEnd;
    reader.skip_rest();
  } else if (parse_integer(reader.text())) {
    is_off = reader.take_count() == 0;
  } else {
    is_off = !reader.take_boolean();
  }
  if (!is_off) stated.unsupported_key = reader.subject();
}

void take_operation(YamlReader& reader, StatedProblem& stated) {
  const std::string name = reader.kind() == Kind::kScalar ? to_lower(reader.text()) : "";
  if (name == "tensorcontraction" || name.starts_with("convolution")) {
    stated.unsupported_key = reader.subject();
  } else if (name != "gemm") {
    reader.refuse("GEMM");
  }
  reader.advance();
}

void take_batched(YamlReader& reader, StatedProblem& stated) {
  if (!reader.take_boolean()) stated.unsupported_key = reader.subject();
}

void take_math(YamlReader& reader, StatedProblem& stated) {
  if (take_data_type(reader) != DataType::kFloat) stated.unsupported_key = reader.subject();
}

constexpr auto kProblemFields = std::to_array<Field<StatedProblem>>({
    {"DataType", take_type<&StatedProblem::input>},
    {"DestDataType", take_type<&StatedProblem::output>},
    {"ComputeDataType", take_type<&StatedProblem::compute>},
    {"HighPrecisionAccumulate",
     [](YamlReader& reader, StatedProblem& stated) {
       stated.high_precision_accumulate = reader.take_boolean();
     }},
    {"TransposeA", take_transpose<0>},
    {"TransposeB", take_transpose<1>},
    {"IndexAssignmentsA", take_assignments<0>},
    {"IndexAssignmentsB", take_assignments<1>},
    {"ComplexConjugateA", take_plain<&gemm::ProblemType::conjugate_a>},
    {"ComplexConjugateB", take_plain<&gemm::ProblemType::conjugate_b>},
    {"UseBeta", take_plain<&gemm::ProblemType::use_beta>},
    {"StridedBatched", take_plain<&gemm::ProblemType::strided_batched>},
    {"OperationType", take_operation},
    {"Batched", take_batched},
    {"F32XdlMathOp", take_math},
    {"StochasticRounding", take_absent_feature},
    {"UseInitialStrides", take_absent_feature},
    {"UseInitialStridesAB", take_absent_feature},
    {"UseInitialStridesCD", take_absent_feature},
    {"MirrorDimsA", take_absent_feature},
    {"MirrorDimsB", take_absent_feature},
    {"SetConstStrideA", take_absent_feature},
    {"SetConstStrideB", take_absent_feature},
    {"ZeroPadA", take_absent_feature},
    {"ZeroPadB", take_absent_feature},
    // hipBLASLt's files have these.
    {"Activation", take_absent_feature},
    {"GroupedGemm", take_absent_feature},
    {"Sparse", take_absent_feature},
    {"UseBias", take_absent_feature},
});

struct StatedSolution {
  const StatedProblem* of_file = nullptr;
  std::array<uint32_t, 3> group{16, 16, 1};
  std::optional<std::array<uint32_t, 2>> thread_tile;
  std::array<std::optional<uint32_t>, 2> macro_tile;
  uint32_t depth = gemm::Tile().depth;
  bool uses_matrix_cores = false;
};

template <size_t kAxis>
void take_macro_tile(YamlReader& reader, StatedSolution& stated) {
  stated.macro_tile[kAxis] = reader.take_count(1);
}

// Zero and below leave the choice to Tensile.
void take_depth(YamlReader& reader, StatedSolution& stated) {
  const int64_t depth = reader.take_integer(-3, UINT32_MAX);
  stated.depth = depth > 0 ? static_cast<uint32_t>(depth) : gemm::Tile().depth;
}

void take_instruction(YamlReader& reader, StatedSolution& stated) {
  std::array<uint32_t, 1> shape{};
  if (!reader.take_null()) reader.take_counts(shape, 0);
  stated.uses_matrix_cores = shape[0] != 0;
}

void take_repeated_problem(YamlReader& reader, StatedSolution& stated) {
  // Files that are a map write the word `derive` here.
  if (stated.of_file == nullptr || reader.kind() != Kind::kMap) {
    reader.skip();
    return;
  }
  StatedProblem own = *stated.of_file;
  take_problem(reader, own);
  if (resolve(reader, own) != resolve(reader, *stated.of_file)) {
    reader.fail(own.line, fmt::format("this solution's ProblemType differs from the file's, on line {}",
                                      stated.of_file->line));
  }
}

constexpr auto kSolutionFields = std::to_array<Field<StatedSolution>>({
    {"WorkGroup", [](YamlReader& reader, StatedSolution& stated) { reader.take_counts(stated.group, 2, 1); }},
    {"ThreadTile", [](YamlReader& reader,
                      StatedSolution& stated) { reader.take_counts(stated.thread_tile.emplace(), 2, 1); }},
    {"MacroTile0", take_macro_tile<0>},
    {"MacroTile1", take_macro_tile<1>},
    {"DepthU", take_depth},
    {"MatrixInstruction", take_instruction},
    {"ProblemType", take_repeated_problem},
});

uint32_t clamped_product(uint64_t a, uint64_t b) {
  return static_cast<uint32_t>(std::min<uint64_t>(a * b, UINT32_MAX));
}

// The macro tile is derived, so a stored one can be stale. With a matrix instruction, though, ThreadTile
// means something else.
uint32_t macro_tile(const StatedSolution& stated, size_t axis) {
  constexpr uint32_t kDefaultThreadTile = 4;
  if (stated.macro_tile[axis] && (stated.uses_matrix_cores || !stated.thread_tile)) {
    return *stated.macro_tile[axis];
  }
  return clamped_product(stated.group[axis],
                         stated.thread_tile ? (*stated.thread_tile)[axis] : kDefaultThreadTile);
}

bool is_transposed(const YamlReader& reader, const StatedProblem& stated, size_t matrix) {
  const std::optional<bool> by_key = stated.transposed[matrix];
  const std::optional<bool> by_index = stated.transposed_by_index[matrix];
  if (!by_key && !by_index && stated.unsupported_key.empty()) {
    reader.fail(stated.line, fmt::format("the problem type lacks Transpose{}", "AB"[matrix]));
  }
  if (by_key && by_index && *by_key != *by_index) {
    reader.fail(
        stated.line,
        fmt::format("the problem type's Transpose{0} contradicts its IndexAssignments{0}", "AB"[matrix]));
  }
  return by_key.value_or(by_index.value_or(false));
}

}  // namespace

void take_problem(YamlReader& reader, StatedProblem& stated) {
  stated.line = reader.line();
  reader.take_fields(kProblemFields, stated);
}

gemm::ProblemType resolve(const YamlReader& reader, const StatedProblem& stated) {
  if (!stated.input) reader.fail(stated.line, "the problem type lacks DataType");
  gemm::ProblemType problem = stated.plain;
  gemm::Types& types = problem.types;
  types.input = *stated.input;
  types.output = stated.output.value_or(types.input);
  // Old files give the type of a matrix here, whatever the sums are kept in.
  const bool is_own_type = stated.compute && stated.compute != types.input && stated.compute != types.output;
  const bool widens = stated.high_precision_accumulate || types.output != types.input;
  types.compute = is_own_type ? *stated.compute : gemm::compute_type(types.input, widens);
  problem.transpose_a = is_transposed(reader, stated, 0);
  problem.transpose_b = is_transposed(reader, stated, 1);
  return problem;
}

std::string why_unsupported(const StatedProblem& stated, const gemm::ProblemType& problem) {
  if (!stated.unsupported_key.empty()) {
    return fmt::format("there are no kernels for its {}", stated.unsupported_key);
  }
  if (gemm::can_generate(problem.types)) return "";
  return fmt::format("there are no kernels from {} to {} with sums in {}",
                     row_of(problem.types.input).catalog_name, row_of(problem.types.output).catalog_name,
                     row_of(problem.types.compute).catalog_name);
}

gemm::Tile take_solution(YamlReader& reader, const StatedProblem* of_file) {
  StatedSolution stated{.of_file = of_file};
  reader.about("a solution");
  reader.take_fields(kSolutionFields, stated);
  return {.macro_m = macro_tile(stated, 0),
          .macro_n = macro_tile(stated, 1),
          .depth = stated.depth,
          .group_m = stated.group[0],
          .group_n = clamped_product(stated.group[1], stated.group[2])};
}

}  // namespace strait::logic
