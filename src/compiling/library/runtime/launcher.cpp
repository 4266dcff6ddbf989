#include "compiling/library/runtime/launcher.h"

#include <algorithm>
#include <cmath>

#include "compiling/library/runtime/failure.h"

namespace strait::runtime {
namespace {

using gemm::Argument;
using gemm::DataType;

constexpr uint64_t kMaxGridHeight = 65535;  // in y and in z

uint64_t divide_up(uint64_t dividend, uint64_t divisor) { return (dividend + divisor - 1) / divisor; }
bool is_zero(const double* scalar) { return scalar[0] == 0 && scalar[1] == 0; }

uint16_t half_bits(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (!(size < 65520)) return static_cast<uint16_t>(sign | (std::isnan(value) ? 0x7e00 : 0x7c00));
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  // The leading bit, and a carry from rounding, add to the exponent.
  const auto digits = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + digits));
}

// The layout has the width, which is 0 for an argument that this kernel lacks. Hosts are little-endian.
template <class Number>
void put(Launch& launch, Argument argument, const Number& value) {
  const gemm::ArgumentSlot slot = launch.layout[argument];
  std::memcpy(&launch.arguments.at(slot.offset_bytes), &value, std::min<size_t>(slot.bytes, sizeof value));
}

void put_scalar(Launch& launch, Argument argument, DataType type, const double* value) {
  if (type == DataType::kHalf) {
    put(launch, argument, half_bits(value[0]));
  } else if (type == DataType::kInt32) {
    put(launch, argument, static_cast<int32_t>(value[0]));
  } else if (type == DataType::kDouble || type == DataType::kComplexDouble) {
    put(launch, argument, std::array{value[0], value[1]});
  } else {
    put(launch, argument, std::array{static_cast<float>(value[0]), static_cast<float>(value[1])});
  }
}

struct Matrix {
  Argument address, offset, lead, stride;
  const void* first;
  uint64_t element_bytes, offset_elements, lead_elements, stride_elements;
  uint64_t per_row, per_column;  // the elements from one row of D to the next, and from one column
};

std::array<Matrix, 4> matrices_of(const strait_library_problem& problem, const gemm::ProblemType& type,
                                  const strait_library_operands& operands) {
  const uint64_t input = row_of(type.types.input).bytes;
  const uint64_t output = row_of(type.types.output).bytes;
  return {{{Argument::kA, Argument::kOffsetA, Argument::kLeadA, Argument::kStrideA, operands.a, input,
            operands.offset_a, problem.lda, problem.stride_a, type.transpose_a ? problem.lda : 1, 0},
           {Argument::kB, Argument::kOffsetB, Argument::kLeadB, Argument::kStrideB, operands.b, input,
            operands.offset_b, problem.ldb, problem.stride_b, 0, type.transpose_b ? 1 : problem.ldb},
           {Argument::kC, Argument::kOffsetC, Argument::kLeadC, Argument::kStrideC, operands.c, output,
            operands.offset_c, problem.ldc, problem.stride_c, 1, problem.ldc},
           {Argument::kD, Argument::kOffsetD, Argument::kLeadD, Argument::kStrideD, operands.d, output,
            operands.offset_d, problem.ldd, problem.stride_d, 1, problem.ldd}}};
}

// For the part of D that starts at this row, column and batch.
void put_matrix(Launch& launch, const Matrix& matrix, bool is_strided, uint64_t row, uint64_t column,
                uint64_t batch) {
  const uint64_t offset = matrix.offset_elements + row * matrix.per_row + column * matrix.per_column;
  const uint64_t bytes =
      is_strided ? (offset + batch * matrix.stride_elements) * matrix.element_bytes : batch * 8;
  put(launch, matrix.address,
      matrix.first == nullptr ? 0 : reinterpret_cast<uintptr_t>(matrix.first) + bytes);
  put(launch, matrix.offset, offset);
  put(launch, matrix.lead, matrix.lead_elements);
  put(launch, matrix.stride, matrix.stride_elements > UINT32_MAX ? 0 : matrix.stride_elements);
}

// The parts are about equal, since some of Tensile's kernels cannot take a sliver.
uint64_t part_size(uint64_t size, uint64_t tile, uint64_t max_tiles) {
  const uint64_t tiles = divide_up(size, tile);
  return tiles <= max_tiles ? size : divide_up(tiles, divide_up(tiles, max_tiles)) * tile;
}

// Calls `start` for each part of the problem that one grid can cover.
template <class Start>
void for_each_launch(const strait_library_problem& problem, const gemm::ProblemType& type,
                     const Solution& solution, const strait_library_operands& operands, Start start) {
  Launch launch{.threads = solution.threads, .layout = gemm::argument_layout(type, solution.has_stagger)};
  put_scalar(launch, Argument::kAlpha, type.types.compute, problem.alpha);
  put_scalar(launch, Argument::kBeta, type.types.compute, problem.beta);
  put(launch, Argument::kK, is_zero(problem.alpha) ? 0 : problem.k);

  const std::array<Matrix, 4> matrices = matrices_of(problem, type, operands);
  const bool strides_fit = !type.strided_batched || std::ranges::all_of(matrices, [](const Matrix& matrix) {
    return matrix.stride_elements <= UINT32_MAX;
  });
  const uint64_t batches = part_size(problem.batch, 1, strides_fit ? kMaxGridHeight : 1);
  const uint64_t columns = part_size(problem.n, solution.tile_n, kMaxGridHeight);
  // HIP counts the threads of a grid in 32 bits.
  const uint64_t rows = part_size(problem.m, solution.tile_m, UINT32_MAX / solution.threads);
  for (uint64_t batch = 0; batch < problem.batch; batch += batches) {
    for (uint64_t column = 0; column < problem.n; column += columns) {
      for (uint64_t row = 0; row < problem.m; row += rows) {
        const uint64_t m = std::min(rows, problem.m - row);
        const uint64_t n = std::min(columns, problem.n - column);
        launch.grid = {static_cast<uint32_t>(divide_up(m, solution.tile_m)),
                       static_cast<uint32_t>(divide_up(n, solution.tile_n)),
                       static_cast<uint32_t>(std::min(batches, problem.batch - batch))};
        for (const Matrix& matrix : matrices) {
          put_matrix(launch, matrix, type.strided_batched, row, column, batch);
        }
        put(launch, Argument::kM, m);
        put(launch, Argument::kN, n);
        put(launch, Argument::kBatches, launch.grid[2]);
        put(launch, Argument::kTilesM, launch.grid[0]);
        put(launch, Argument::kTilesN, launch.grid[1]);
        start(launch);
      }
    }
  }
}

// Checks the operands, and gives a C that is not read the place of D.
void settle(strait_library_problem& problem, strait_library_operands& operands) {
  const auto require = [](const void* address, const char* name) {
    if (address == nullptr) {
      throw Failure(STRAIT_LIBRARY_BAD_ARGUMENT, std::string("the operand ") + name + " is NULL");
    }
  };
  if (problem.k != 0 && !is_zero(problem.alpha)) {
    require(operands.a, "a");
    require(operands.b, "b");
  }
  require(operands.d, "d");
  if (is_zero(problem.beta)) {
    operands.c = operands.d;
    operands.offset_c = operands.offset_d;
    problem.ldc = problem.ldd;
    problem.stride_c = problem.stride_d;
  }
  require(operands.c, "c");
  problem.flags &= ~uint32_t{STRAIT_LIBRARY_C_IS_D};
  if (operands.c == operands.d && operands.offset_c == operands.offset_d) {
    problem.flags |= STRAIT_LIBRARY_C_IS_D;
  }
}

}  // namespace

Launcher::~Launcher() {
  for (const Site& site : sites_) {
    for (const auto& [file, module] : site.modules) driver_->unload(site.context, module);
  }
}

Launcher::Site& Launcher::current_site() {
  const std::lock_guard lock(mutex_);
  if (!driver_) {
    const bool has_nvidia = std::ranges::any_of(library_.files(), is_nvidia_code);
    const bool has_amd = std::ranges::any_of(library_.files(), is_amd_code);
    driver_ = open_driver(has_nvidia || !has_amd, has_amd || !has_nvidia);
  }
  const Context context = driver_->context();
  const auto site = std::ranges::find(sites_, context, &Site::context);
  return site != sites_.end() ? *site : sites_.emplace_back(Site{context, driver_->describe(context)});
}

void* Launcher::function_of(const Solution& solution, Site& site) {
  const std::lock_guard lock(mutex_);
  if (const auto known = site.functions.find(&solution); known != site.functions.end()) return known->second;
  std::optional<Failure> first;
  for (const std::string& file : library_.code_objects(solution, site.device.target)) {
    const std::string path = library_.folder() + file;
    try {
      if (!site.modules.contains(file)) site.modules.emplace(file, driver_->load(path));
      if (void* function = driver_->find(site.modules.at(file), solution.name)) {
        return site.functions[&solution] = function;
      }
      if (!first) first.emplace(STRAIT_LIBRARY_DAMAGED, path + " has no kernel " + solution.kernel);
    } catch (const Failure& failure) {
      if (!first) first = failure;
    }
  }
  if (first) throw Failure(*first);
  throw Failure(STRAIT_LIBRARY_IO_ERROR, library_.folder() + " has no " +
                                             library_.code_object_name(solution, site.device.target) +
                                             ", nor a variant of it for " + site.device.target);
}

void Launcher::launch(strait_library_problem problem, const Solution* solution,
                      strait_library_operands operands, void* stream) {
  gemm::ProblemType type = checked_type(problem);
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0) return;
  settle(problem, operands);
  Site& site = current_site();
  const Facts facts = facts_of(problem, site.device);
  const bool is_given = solution != nullptr;
  if (!is_given) solution = library_.select(facts, site.device.target);
  if (solution == nullptr) {
    throw Failure(STRAIT_LIBRARY_NO_SOLUTION, library_.explain_none(problem, site.device.target));
  }
  const auto title = [&] {
    return "solution " + std::to_string(solution->index) + " of " + solution->catalog->path;
  };
  if (solution->refusal != nullptr) {
    throw Failure(STRAIT_LIBRARY_UNSUPPORTED,
                  "cannot launch " + title() + ": " + solution->refusal +
                      ". The flag STRAIT_LIBRARY_LAUNCHABLE_ONLY passes over such");
  }
  if (!holds(solution->own_type, facts) || (is_given && !holds(solution->predicate, facts))) {
    throw Failure(is_given ? STRAIT_LIBRARY_BAD_ARGUMENT : STRAIT_LIBRARY_DAMAGED,
                  title() + " cannot serve " + describe(problem));
  }
  type.use_beta = solution->uses_beta;
  void* function = function_of(*solution, site);
  for_each_launch(problem, type, *solution, operands,
                  [&](Launch& part) { driver_->launch(function, part, stream); });
}

}  // namespace strait::runtime
