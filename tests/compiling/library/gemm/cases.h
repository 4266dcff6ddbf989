// The cases that every kernel must pass, on the CPU and on a GPU, and the float64 reference that judges them.
#pragma once

#include <cstdio>
#include <string>

#include "matrix.h"

namespace gemm_check {

enum class Layout : uint8_t {
  kAligned,  // every column starts at a multiple of 16 bytes
  kPacked,
  kOdd,
  kFarColumns,  // the third column of one matrix is more than 2^32 elements from the first
  kFarBatches,
};

struct Case {
  const char* name;
  uint64_t m, n, k, batch;
  Layout layout;
  Number alpha = {1.5, -0.5};
  Number beta = {-2, 0.75};
  bool in_place = false;
  int far_matrix = -1;  // of A, B, C and D
};

// The most memory that a case takes.
inline constexpr uint64_t kMostBytes = 17ULL << 30;

inline std::vector<Case> cases_for(const strait_library_problem& type, uint64_t m, uint64_t n, uint64_t k) {
  std::vector<Case> cases{
      {"whole tiles", m, n, 3 * k, 2, Layout::kAligned},
      {"edges of whole vectors", m + 4, n + 4, 2 * k + 4, 1, Layout::kAligned},
      {"edges within vectors", m + 3, n + 1, 2 * k + 1, 1, Layout::kAligned},
      {"odd sizes", m + 1, n + 2, 4 * k - 1, 1, Layout::kOdd},
      {"one element", 1, 1, 1, 3, Layout::kPacked},
      {"a long sum", 5, 6, 9 * k + 2, 1, Layout::kPacked},
      {"a band of tiles and a rest", m + 1, 8 * n + 1, 1, 1, Layout::kPacked},
      {"beta = 0 over NaN", 9, 7, k + 1, 2, Layout::kAligned, 1, 0},
      {"beta = 0 over NaN in place", 9, 7, k + 1, 1, Layout::kOdd, 1, 0, true},
      {"in place", m + 2, 7, k, 2, Layout::kAligned, {2, 1}, 1, true},
      {"imaginary alpha and beta", 3, 3, 2, 1, Layout::kOdd, {0, 1}, {0, -1}},
      {"alpha = 0 without A and B", 5, 3, k, 2, Layout::kOdd, 0},
      {"alpha = beta = 0", 5, 3, k, 1, Layout::kOdd, 0, 0},
      {"K = 0", 5, 3, 0, 2, Layout::kPacked},
  };
  if (format_of(type.compute_type).digits > 0) {
    cases.push_back({"K = 0, alpha = NaN", 2, 2, 0, 1, Layout::kOdd, std::nan("")});
  }
  if (format_of(type.input_type).bytes > 4) return cases;
  for (int matrix = 0; matrix < 4; ++matrix) {
    cases.push_back({"far columns", 3, 3, 3, 1, Layout::kFarColumns, 2, 3, false, matrix});
  }
  cases.push_back({"far batches", 3, 3, 3, 3, Layout::kFarBatches, 2, 3, false, 0});
  return cases;
}

inline Shape shape_of(const Case& test, int matrix, uint32_t type, uint64_t rows, uint64_t columns) {
  constexpr uint64_t kFar = (1ULL << 31) + 16;
  const bool is_far = matrix == test.far_matrix;
  uint64_t lead = std::max<uint64_t>(rows, 1);
  if (test.layout == Layout::kAligned) lead = (rows / 16 + 1) * 16;
  if (test.layout == Layout::kOdd) lead = (rows + 2 * matrix + 1) | 1;
  if (test.layout == Layout::kFarColumns && is_far) return {type, rows, columns, test.batch, kFar, 0};
  const uint64_t stride = lead * (columns + (test.layout == Layout::kPacked ? 0 : matrix));
  return {type, rows, columns, test.batch, lead, is_far ? kFar : stride};
}

// Integers have no fractions, and only complex numbers an imaginary part.
inline Number scalar_for(uint32_t type, Number value) {
  if (is_complex(type)) return value;
  return format_of(type).digits > 0 ? value.real() : std::round(value.real());
}

// The lines of op(A) or op(B) of one batch, each with its values of K side by side.
inline std::vector<Number> lines_of(Matrix& matrix, uint32_t type, uint64_t lines, uint64_t k, uint64_t batch,
                                    bool along_k, bool conjugate) {
  std::vector<Number> values;
  for (uint64_t line = 0; line < lines; ++line) {
    for (uint64_t i = 0; i < k; ++i) {
      for (int part = 0; part < (type == STRAIT_LIBRARY_INT8X4 ? 4 : 1); ++part) {
        const Number value =
            decode(type, (along_k ? matrix.at(i, line, batch) : matrix.at(line, i, batch)) + part);
        values.push_back(conjugate ? std::conj(value) : value);
      }
    }
  }
  return values;
}

// Integers wrap. Otherwise each product and sum may be rounded once, and the result once more to the output's
// type.
inline bool is_close(const strait_library_problem& problem, Number found, Number expected, double magnitude) {
  const int digits = format_of(problem.output_type).digits;
  if (digits == 0) return std::fmod(found.real() - expected.real(), 0x1p32) == 0;
  const double unit = digits == 53 ? 0x1p-52 : 0x1p-24;
  const double least_half = problem.output_type == STRAIT_LIBRARY_HALF ? 0x1p-25 : 0;
  return std::abs(found - expected) <= 3 * static_cast<double>(problem.k + 4) * unit * magnitude +
                                           std::ldexp(std::abs(expected), -digits) + least_half;
}

// The first wrong element, or nothing.
inline std::string compare(const strait_library_problem& problem, Matrix& a, Matrix& b, Matrix& c,
                           Matrix& d) {
  const Number alpha = problem.k == 0 ? 0 : Number(problem.alpha[0], problem.alpha[1]);
  const Number beta(problem.beta[0], problem.beta[1]);
  const auto size = [](Number value) { return std::abs(value.real()) + std::abs(value.imag()); };
  for (uint64_t batch = 0; batch < problem.batch; ++batch) {
    const auto rows = lines_of(a, problem.input_type, problem.m, problem.k, batch,
                               problem.operation_a != STRAIT_LIBRARY_PLAIN,
                               problem.operation_a == STRAIT_LIBRARY_CONJUGATE_TRANSPOSE);
    const auto columns = lines_of(b, problem.input_type, problem.n, problem.k, batch,
                                  problem.operation_b == STRAIT_LIBRARY_PLAIN,
                                  problem.operation_b == STRAIT_LIBRARY_CONJUGATE_TRANSPOSE);
    const uint64_t depth = rows.size() / problem.m;
    for (uint64_t index = 0; index < problem.m * problem.n; ++index) {
      const uint64_t i = index % problem.m;
      const uint64_t j = index / problem.m;
      Number sum = 0;
      double magnitude = 0;
      for (uint64_t l = 0; l < depth; ++l) {
        sum += rows[i * depth + l] * columns[j * depth + l];
        magnitude += size(rows[i * depth + l]) * size(columns[j * depth + l]);
      }
      const Number old = beta == 0.0 ? 0 : beta * decode(problem.output_type, c.at(i, j, batch));
      const Number expected = alpha * sum + old;
      const Number found = decode(problem.output_type, d.at(i, j, batch));
      if (is_close(problem, found, expected, size(alpha) * magnitude + size(old))) continue;
      std::array<char, 200> text{};
      std::snprintf(text.data(), text.size(), "D[%lu, %lu] of batch %lu is %.17g%+.17gi, not %.17g%+.17gi", i,
                    j, batch, found.real(), found.imag(), expected.real(), expected.imag());
      return text.data();
    }
  }
  return d.has_its_padding() ? "" : "a value between the columns of D was overwritten";
}

// `problem` has the types, operations and flags. Returns what is wrong, or nothing.
inline std::string check(Device& device, strait_library_problem problem, const Case& test) {
  const bool a_is_plain = problem.operation_a == STRAIT_LIBRARY_PLAIN;
  const bool b_is_plain = problem.operation_b == STRAIT_LIBRARY_PLAIN;
  const std::array shapes{
      shape_of(test, 0, problem.input_type, a_is_plain ? test.m : test.k, a_is_plain ? test.k : test.m),
      shape_of(test, 1, problem.input_type, b_is_plain ? test.k : test.n, b_is_plain ? test.n : test.k),
      shape_of(test, 2, problem.output_type, test.m, test.n),
      shape_of(test, test.in_place ? 2 : 3, problem.output_type, test.m, test.n)};
  const Number alpha = scalar_for(problem.compute_type, test.alpha);
  const Number beta = scalar_for(problem.compute_type, test.beta);
  std::mt19937_64 random(test.m + test.k);
  std::array matrices{Matrix(shapes[0]), Matrix(shapes[1]), Matrix(shapes[2]), Matrix(shapes[3])};
  auto& [a, b, c, d] = matrices;
  a.randomize(random);
  b.randomize(random);
  if (beta != 0.0) c.randomize(random);
  if (test.in_place) d = c;

  std::array<char*, 4> starts{};
  std::array<uint64_t, 4> offsets{};
  std::array<uint64_t, 4> strides{};
  for (size_t i = 0; i < 4; ++i) {
    strides[i] = shapes[i].stride;
    if ((i < 2 && alpha == 0.0) || (i == 2 && test.in_place)) continue;
    starts[i] = matrices[i].upload(device, test.layout == Layout::kAligned);
    if (starts[i] == nullptr || (problem.flags & STRAIT_LIBRARY_POINTER_ARRAYS) == 0) continue;
    // The pointers alone lead nowhere, and neither does the stride.
    offsets[i] = (1ULL << 32) + 3 + i;
    std::vector<uint64_t> pointers(test.batch);
    for (uint64_t batch = 0; batch < test.batch; ++batch) {
      pointers[batch] = reinterpret_cast<uint64_t>(starts[i]) +
                        (batch * strides[i] - offsets[i]) * format_of(shapes[i].type).bytes;
    }
    strides[i] = 0;
    starts[i] = device.allocate(8 * test.batch);
    device.copy(starts[i], pointers.data(), 8 * test.batch);
  }
  const size_t from = test.in_place ? 3 : 2;
  problem = {sizeof problem,
             problem.input_type,
             problem.output_type,
             problem.compute_type,
             problem.operation_a,
             problem.operation_b,
             problem.flags,
             test.m,
             test.n,
             test.k,
             test.batch,
             shapes[0].lead,
             shapes[1].lead,
             shapes[2].lead,
             shapes[3].lead,
             strides[0],
             strides[1],
             strides[from],
             strides[3],
             {alpha.real(), alpha.imag()},
             {beta.real(), beta.imag()},
             0};
  device.launch(problem, {sizeof(strait_library_operands), starts[0], starts[1], starts[from], starts[3],
                          offsets[0], offsets[1], offsets[from], offsets[3]});
  d.download(device);
  device.free_all();
  return compare(problem, a, b, c, d);
}

// Prints a line for each case that fails, or else "NAME: passed".
inline bool check_all(Device& device, const std::string& name, const strait_library_problem& type,
                      const std::vector<Case>& cases) {
  bool passed = true;
  for (const Case& test : cases) {
    const std::string fault = check(device, type, test);
    if (!fault.empty()) std::printf("%s: %s: %s\n", name.c_str(), test.name, fault.c_str());
    std::fflush(stdout);  // the next case may crash
    passed = passed && fault.empty();
  }
  if (passed) std::printf("%s: passed\n", name.c_str());
  return passed;
}

}  // namespace gemm_check
