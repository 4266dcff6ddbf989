// What a GEMM computes: D = alpha op(A) op(B) + beta C, on column-major matrices.
// Nothing here needs a library, so the runtime may use it too.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

namespace strait::gemm {

// The values are the codes in logic files.
enum class DataType : uint8_t {
  kFloat,
  kDouble,
  kComplexFloat,
  kComplexDouble,
  kHalf,
  kInt8x4,  // four values that follow each other along K; sizes and strides count such groups
  kInt32,
  kBFloat16,
  kInt8,
  kXFloat32,
  kFloat8,
  kBFloat8,
  kFloat8BFloat8,
  kBFloat8Float8,
};

struct DataTypeRow {
  std::string_view letters;       // in the names of files and kernels
  std::string_view catalog_name;  // in catalogs
  uint32_t bytes;
  uint32_t alignment_bytes;  // as an argument of a kernel
};

// Indexed by DataType.
inline constexpr std::array<DataTypeRow, 14> kDataTypes{{
    {"S", "Float", 4, 4},
    {"D", "Double", 8, 8},
    {"C", "ComplexFloat", 8, 4},
    {"Z", "ComplexDouble", 16, 8},
    {"H", "Half", 2, 2},
    {"4xi8", "Int8x4", 4, 4},
    {"I", "Int32", 4, 4},
    {"B", "BFloat16", 2, 2},
    {"I8", "Int8", 1, 1},
    {"X", "XFloat32", 4, 4},
    {"F8", "Float8", 1, 1},
    {"B8", "BFloat8", 1, 1},
    {"F8B8", "Float8BFloat8", 1, 1},
    {"B8F8", "BFloat8Float8", 1, 1},
}};

constexpr const DataTypeRow& row_of(DataType type) { return kDataTypes.at(static_cast<size_t>(type)); }

struct Types {
  DataType input = DataType::kFloat;    // A and B
  DataType output = DataType::kFloat;   // C and D
  DataType compute = DataType::kFloat;  // alpha, beta and the sums

  auto operator<=>(const Types&) const = default;
};

// The combinations for which there are kernels: those of rocBLAS's `hip` logic.
inline constexpr std::array<Types, 11> kGeneratedTypes{{
    {DataType::kFloat, DataType::kFloat, DataType::kFloat},
    {DataType::kDouble, DataType::kDouble, DataType::kDouble},
    {DataType::kComplexFloat, DataType::kComplexFloat, DataType::kComplexFloat},
    {DataType::kComplexDouble, DataType::kComplexDouble, DataType::kComplexDouble},
    {DataType::kHalf, DataType::kHalf, DataType::kHalf},
    {DataType::kHalf, DataType::kHalf, DataType::kFloat},
    {DataType::kHalf, DataType::kFloat, DataType::kFloat},
    {DataType::kBFloat16, DataType::kBFloat16, DataType::kFloat},
    {DataType::kBFloat16, DataType::kFloat, DataType::kFloat},
    {DataType::kInt8x4, DataType::kInt32, DataType::kInt32},
    {DataType::kInt8, DataType::kInt32, DataType::kInt32},
}};

constexpr bool can_generate(const Types& types) {
  for (const Types& known : kGeneratedTypes) {
    if (known == types) return true;
  }
  return false;
}

// The compute type that rocBLAS passes alpha and beta in. Catalogs do not store it, and old logic files leave
// it out or give the input's type.
constexpr DataType compute_type(DataType input, bool high_precision_accumulate) {
  switch (input) {
    case DataType::kHalf: return high_precision_accumulate ? DataType::kFloat : DataType::kHalf;
    case DataType::kInt8x4:
    case DataType::kInt8:
    case DataType::kInt32: return DataType::kInt32;
    case DataType::kDouble:
    case DataType::kComplexFloat:
    case DataType::kComplexDouble: return input;
    default: return DataType::kFloat;
  }
}

struct ProblemType {
  Types types;
  bool transpose_a = false;  // Alik; else Ailk
  bool transpose_b = false;  // Bjlk; else Bljk
  bool conjugate_a = false;
  bool conjugate_b = false;
  bool use_beta = true;         // without it there is no such argument, and C is not read
  bool strided_batched = true;  // else each matrix is an array of pointers, one for each batch

  auto operator<=>(const ProblemType&) const = default;
};

}  // namespace strait::gemm
