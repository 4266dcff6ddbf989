// The matrices of the checks, on the host and on a device, with their values as complex float64.
#pragma once

#include <strait/library.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <random>
#include <vector>

namespace gemm_check {

using Number = std::complex<double>;

// A GPU, or the emulation of one.
struct Device {
  virtual ~Device() = default;
  // The block ends at a multiple of 16 bytes, so its size decides whether it is aligned.
  virtual char* allocate(uint64_t bytes) = 0;
  virtual void free_all() = 0;
  virtual void copy(void* to, const void* from, uint64_t bytes) = 0;
  virtual void launch(const strait_library_problem& problem, const strait_library_operands& operands) = 0;
};

struct Format {
  uint32_t bytes;
  int digits;  // binary ones of a floating-point value, or 0
};

inline Format format_of(uint32_t type) {
  constexpr std::array<Format, 9> kFormats{
      {{4, 24}, {8, 53}, {8, 24}, {16, 53}, {2, 11}, {4, 0}, {4, 0}, {2, 8}, {1, 0}}};
  return kFormats.at(type);
}

inline bool is_complex(uint32_t type) {
  return type == STRAIT_LIBRARY_COMPLEX_FLOAT || type == STRAIT_LIBRARY_COMPLEX_DOUBLE;
}

template <class T>
T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(char* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

// Of an Int8x4, this gives the part that `from` points at.
inline Number decode(uint32_t type, const char* from) {
  switch (type) {
    case STRAIT_LIBRARY_FLOAT: return load<float>(from);
    case STRAIT_LIBRARY_DOUBLE: return load<double>(from);
    case STRAIT_LIBRARY_COMPLEX_FLOAT: return {load<float>(from), load<float>(from + 4)};
    case STRAIT_LIBRARY_COMPLEX_DOUBLE: return {load<double>(from), load<double>(from + 8)};
    case STRAIT_LIBRARY_INT32: return load<int32_t>(from);
    case STRAIT_LIBRARY_BFLOAT16: {
      const std::array<char, 4> wide{0, 0, from[0], from[1]};
      return load<float>(wide.data());
    }
    case STRAIT_LIBRARY_HALF: {
      const int bits = load<uint16_t>(from);
      const int exponent = bits >> 10 & 31;
      const double size = std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
      return exponent == 31 ? std::nan("") : (bits >> 15 != 0 ? -size : size);
    }
    default: return load<int8_t>(from);
  }
}

// The value must be one that the type holds exactly, and not a subnormal one.
inline void encode(uint32_t type, Number value, char* to) {
  std::array<char, 4> single{};
  store(single.data(), static_cast<float>(value.real()));
  const auto bits = load<uint32_t>(single.data());
  switch (type) {
    case STRAIT_LIBRARY_FLOAT: return store(to, bits);
    case STRAIT_LIBRARY_DOUBLE: return store(to, value.real());
    case STRAIT_LIBRARY_COMPLEX_FLOAT: return store(to, std::complex<float>(value));
    case STRAIT_LIBRARY_COMPLEX_DOUBLE: return store(to, value);
    case STRAIT_LIBRARY_BFLOAT16: return store(to, static_cast<uint16_t>(bits >> 16));
    case STRAIT_LIBRARY_HALF: {
      const uint32_t size = value == 0.0 ? 0 : ((bits & 0x7fffffff) >> 13) - (112 << 10);
      return store(to, static_cast<uint16_t>((bits >> 31 << 15) | size));
    }
    default: return store(to, static_cast<int32_t>(value.real()));
  }
}

// Uses every digit of the type, so that a kernel that computes in a narrower one is found out.
inline void encode_random(uint32_t type, std::mt19937_64& random, char* to) {
  const Format format = format_of(type);
  const auto next = [&] {
    return std::ldexp(static_cast<double>(static_cast<int64_t>(random()) >> (63 - format.digits)),
                      -format.digits);
  };
  if (format.digits > 0) return encode(type, Number{next(), next()}, to);
  const uint64_t bits = random();
  std::memcpy(to, &bits, format.bytes);
}

struct Shape {
  uint32_t type;
  uint64_t rows, columns, batches, lead, stride;
};

// Every bit that is not part of an element is set, which is a NaN in each floating-point type.
class Matrix {
 public:
  explicit Matrix(const Shape& shape)
      : shape_(shape),
        element_bytes_(format_of(shape.type).bytes),
        kept_rows_(std::min(shape.lead, shape.rows + 16)),
        bytes_(kept_rows_ * shape.columns * shape.batches * element_bytes_, '\xff') {}

  char* at(uint64_t row, uint64_t column, uint64_t batch) {
    return bytes_.data() + ((batch * shape_.columns + column) * kept_rows_ + row) * element_bytes_;
  }

  void randomize(std::mt19937_64& random) {
    for (uint64_t column = 0; column < shape_.columns * shape_.batches; ++column) {
      for (uint64_t row = 0; row < shape_.rows; ++row) encode_random(shape_.type, random, at(row, column, 0));
    }
  }

  bool has_its_padding() {
    for (uint64_t column = 0; column < shape_.columns * shape_.batches; ++column) {
      const auto is_set = [](char byte) { return byte == '\xff'; };
      if (!std::all_of(at(shape_.rows, column, 0), at(kept_rows_, column, 0), is_set)) return false;
    }
    return true;
  }

  // Unless it is aligned, the matrix ends where its block does. Returns null if it has no elements.
  char* upload(Device& device, bool aligned) {
    if (shape_.rows == 0 || shape_.columns == 0) return nullptr;
    const uint64_t bytes = ((shape_.batches - 1) * shape_.stride + span()) * element_bytes_;
    start_ = device.allocate(aligned ? (bytes + 15) / 16 * 16 : bytes);
    for_each_run([&](char* there, char* here, uint64_t count) { device.copy(there, here, count); });
    return start_;
  }

  void download(Device& device) {
    for_each_run([&](char* there, char* here, uint64_t count) { device.copy(here, there, count); });
  }

 private:
  [[nodiscard]] uint64_t span() const { return (shape_.columns - 1) * shape_.lead + shape_.rows; }

  template <class Copy>
  void for_each_run(Copy copy) {
    const bool is_dense = kept_rows_ == shape_.lead;
    for (uint64_t batch = 0; batch < shape_.batches; ++batch) {
      for (uint64_t column = 0; column < (is_dense ? 1 : shape_.columns); ++column) {
        const uint64_t count = is_dense ? span() : column + 1 < shape_.columns ? kept_rows_ : shape_.rows;
        copy(start_ + (batch * shape_.stride + column * shape_.lead) * element_bytes_, at(0, column, batch),
             count * element_bytes_);
      }
    }
  }

  Shape shape_;
  uint64_t element_bytes_;
  uint64_t kept_rows_;  // of each column on the host, so that a huge leading dimension costs nothing here
  std::vector<char> bytes_;
  char* start_ = nullptr;
};

}  // namespace gemm_check
