#include "compiling/library/runtime/facts.h"

#include <algorithm>
#include <bit>

#include "compiling/library/runtime/failure.h"

namespace strait::runtime {
namespace {

using gemm::DataType;

static_assert(static_cast<int>(DataType::kInt8) == STRAIT_LIBRARY_INT8);

constexpr uint32_t kKnownFlags = 2 * STRAIT_LIBRARY_CU_EFFICIENCY - 1;
// By strait_library_operation.
constexpr std::array<std::string_view, 3> kIndicesOfA{"Ailk", "Alik", "AlikC"};
constexpr std::array<std::string_view, 3> kIndicesOfB{"Bljk", "Bjlk", "BjlkC"};

[[noreturn]] void refuse(const std::string& cause) { throw Failure(STRAIT_LIBRARY_BAD_ARGUMENT, cause); }

void check_range(const char* name, uint64_t value, uint64_t least, uint64_t most) {
  if (value >= least && value <= most) return;
  refuse(std::string(name) + " is " + std::to_string(value) + ", and must be from " + std::to_string(least) +
         " to " + std::to_string(most));
}

bool is_complex(DataType type) { return type == DataType::kComplexFloat || type == DataType::kComplexDouble; }

void check_scalar(const char* name, const double* value, DataType type) {
  if (value[1] != 0 && !is_complex(type)) {
    refuse(std::string(name) + " has an imaginary part, and the type is real");
  }
  if (type != DataType::kInt32) return;
  if (!(value[0] >= INT32_MIN && value[0] <= INT32_MAX) || static_cast<int32_t>(value[0]) != value[0]) {
    refuse(std::string(name) + " must be a 32-bit integer for this compute_type");
  }
}

uint64_t scalar_fact(const double* value) {
  if (value[1] != 0) return kAnyScalar;
  if (value[0] == 0) return kScalarZero;
  if (value[0] == 1) return kScalarOne;
  return value[0] == -1 ? kScalarMinusOne : kAnyScalar;
}

// Operations for each byte, as Tensile reckons them.
double intensity(const strait_library_problem& problem, double input_bytes, double output_bytes) {
  const auto m = static_cast<double>(problem.m);
  const auto n = static_cast<double>(problem.n);
  const auto k = static_cast<double>(problem.k);
  const double reads_c = scalar_fact(problem.beta) == kScalarZero ? 0 : 1;
  const double bytes = (m + n) * k * input_bytes + (1 + reads_c) * m * n * output_bytes;
  return bytes == 0 ? 0 : 2 * m * n * (k + reads_c) / bytes;
}

}  // namespace

uint64_t operation_fact(std::string_view identifier) {
  const auto take = [&](std::string_view word) {
    const bool is_next = identifier.starts_with(word);
    if (is_next) identifier.remove_prefix(word.size());
    return is_next;
  };
  const auto take_indices = [&](const std::array<std::string_view, 3>& names) -> uint64_t {
    const std::string_view word = identifier.substr(0, identifier.find('_'));
    take(word);
    return std::ranges::find(names, word) - names.begin();
  };
  if (!take("Contraction_l_")) return UINT64_MAX;
  const uint64_t a = take_indices(kIndicesOfA);
  take("_");
  const uint64_t b = take_indices(kIndicesOfB);
  return a < 3 && b < 3 && identifier == "_Cijk_Dijk" ? 3 * a + b : UINT64_MAX;
}

gemm::ProblemType checked_type(const strait_library_problem& problem) {
  check_range("input_type", problem.input_type, 0, STRAIT_LIBRARY_INT8);
  check_range("output_type", problem.output_type, 0, STRAIT_LIBRARY_INT8);
  check_range("compute_type", problem.compute_type, 0, STRAIT_LIBRARY_INT8);
  check_range("operation_a", problem.operation_a, 0, STRAIT_LIBRARY_CONJUGATE_TRANSPOSE);
  check_range("operation_b", problem.operation_b, 0, STRAIT_LIBRARY_CONJUGATE_TRANSPOSE);
  check_range("flags", problem.flags, 0, kKnownFlags);
  const gemm::Types types{static_cast<DataType>(problem.input_type),
                          static_cast<DataType>(problem.output_type),
                          static_cast<DataType>(problem.compute_type)};
  if (const DataType usual = gemm::compute_type(types.input, types.compute != types.input);
      usual != types.compute) {
    refuse("the compute_type for " + std::string(row_of(types.input).catalog_name) + " is " +
           std::string(row_of(usual).catalog_name) + ", and not " +
           std::string(row_of(types.compute).catalog_name));
  }
  // Kernels take these in 32 bits, and may add a tile to them.
  check_range("m", problem.m, 0, INT32_MAX);
  check_range("n", problem.n, 0, INT32_MAX);
  check_range("k", problem.k, 0, INT32_MAX);
  check_range("batch", problem.batch, 0, INT32_MAX);
  check_range("lda", problem.lda, problem.operation_a == STRAIT_LIBRARY_PLAIN ? problem.m : problem.k,
              UINT32_MAX);
  check_range("ldb", problem.ldb, problem.operation_b == STRAIT_LIBRARY_PLAIN ? problem.k : problem.n,
              UINT32_MAX);
  check_range("ldc", problem.ldc, scalar_fact(problem.beta) == kScalarZero ? 0 : problem.m, UINT32_MAX);
  check_range("ldd", problem.ldd, problem.m, UINT32_MAX);
  check_scalar("alpha", problem.alpha, types.compute);
  check_scalar("beta", problem.beta, types.compute);
  return {.types = types,
          .transpose_a = problem.operation_a != STRAIT_LIBRARY_PLAIN,
          .transpose_b = problem.operation_b != STRAIT_LIBRARY_PLAIN,
          .conjugate_a = problem.operation_a == STRAIT_LIBRARY_CONJUGATE_TRANSPOSE && is_complex(types.input),
          .conjugate_b = problem.operation_b == STRAIT_LIBRARY_CONJUGATE_TRANSPOSE && is_complex(types.input),
          .strided_batched = (problem.flags & STRAIT_LIBRARY_POINTER_ARRAYS) == 0};
}

Facts facts_of(const strait_library_problem& problem, std::string_view target, uint32_t compute_units,
               bool is_apu) {
  const gemm::ProblemType type = checked_type(problem);
  const auto bit = [](bool value) -> uint64_t { return value ? 1 : 0; };
  const auto flag = [&](uint32_t mask) { return bit((problem.flags & mask) != 0); };
  const uint32_t input_bytes = row_of(type.types.input).bytes;
  const uint32_t output_bytes = row_of(type.types.output).bytes;
  Facts facts{0,
              1,
              problem.m,
              problem.n,
              problem.batch,
              problem.k,
              problem.lda,
              problem.stride_a,
              problem.ldb,
              problem.stride_b,
              problem.ldc,
              problem.stride_c,
              problem.ldd,
              problem.stride_d};
  facts[kLargestSize] = std::max({problem.m, problem.n, problem.k});
  facts[kLeadsAgree] = bit(problem.ldc == problem.ldd);
  facts[kStridesAgree] = bit(problem.ldc == problem.ldd && problem.stride_c == problem.stride_d);
  facts[kTypes] = types_fact(type.types.input, type.types.output);
  facts[kOperation] =
      3 * (bit(type.transpose_a) + bit(type.conjugate_a)) + bit(type.transpose_b) + bit(type.conjugate_b);
  facts[kHighPrecision] = bit(type.types.compute != type.types.input);
  facts[kStrided] = bit(type.strided_batched);
  facts[kAlpha] = scalar_fact(problem.alpha);
  facts[kBeta] = scalar_fact(problem.beta);
  facts[kIntensity] = std::bit_cast<uint64_t>(intensity(problem, input_bytes, output_bytes));
  facts[kInputsIn4GiB] = uint64_t{1} << (32 - std::countr_zero(input_bytes));
  facts[kOutputsIn4GiB] = uint64_t{1} << (32 - std::countr_zero(output_bytes));
  facts[kHasWorkspace] = bit(problem.workspace_bytes != 0);
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0) {
    facts[kWorkspacePerElement] = UINT64_MAX;
  } else if (problem.workspace_bytes != 0) {
    facts[kWorkspacePerElement] = problem.workspace_bytes / (problem.m * problem.n) / problem.batch;
  }
  facts[kCIsD] = flag(STRAIT_LIBRARY_C_IS_D);
  facts[kDeterministic] = flag(STRAIT_LIBRARY_DETERMINISTIC);
  facts[kCuEfficiency] = flag(STRAIT_LIBRARY_CU_EFFICIENCY);
  facts[kLaunchableOnly] = flag(STRAIT_LIBRARY_LAUNCHABLE_ONLY);
  facts[kProcessor] = name_fact(processor_of(target));
  facts[kComputeUnits] = compute_units;
  facts[kIsApu] = bit(is_apu);
  return facts;
}

std::string types_name(const gemm::Types& types) {
  std::string name(row_of(types.input).letters);
  if (types.output == types.input && types.compute == types.input) return name;
  return name.append(row_of(types.output).letters).append(row_of(types.compute).letters);
}

std::string describe(const strait_library_problem& problem) {
  const gemm::ProblemType type = checked_type(problem);
  return types_name(type.types) + " " + "NTC"[problem.operation_a] + "NTC"[problem.operation_b] + ", m " +
         std::to_string(problem.m) + ", n " + std::to_string(problem.n) + ", k " + std::to_string(problem.k) +
         ", batch " + std::to_string(problem.batch) + (type.strided_batched ? "" : ", in pointer arrays");
}

}  // namespace strait::runtime
