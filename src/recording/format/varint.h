// Variable-length integers whose first byte holds the length: n - 1 zero bits, a one, then 7n bits of value.
// A first byte of 0 is followed by all 64 bits. Unlike LEB128, a value is one unaligned access, with no
// branch between the common lengths. That matters because time deltas straddle a length boundary at random.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace strait::format {

// Both directions touch this many bytes, whatever the value.
inline constexpr size_t kMaxVarintBytes = 9;

[[gnu::always_inline]] inline uint8_t* put_varint(uint8_t* out, uint64_t value) {
  // Nearly every value takes one byte or two, and a comparison is cheaper than a bit scan.
  if (value < uint64_t{1} << 14U) [[likely]] {
    const unsigned second_byte = value >= 128 ? 1 : 0;
    const auto pair = static_cast<uint16_t>((value * 2 + 1) << second_byte);
    std::memcpy(out, &pair, sizeof pair);
    return out + second_byte + 1;
  }
  if (value >> 56U != 0) [[unlikely]] {
    *out = 0;
    std::memcpy(out + 1, &value, sizeof value);
    return out + kMaxVarintBytes;
  }
  const unsigned top_bit = 63U ^ static_cast<unsigned>(__builtin_clzll(value | 1U));
  const unsigned extra_bytes = top_bit * 37U >> 8U;  // top_bit / 7 for every top_bit below 56
  const uint64_t word = (value * 2 + 1) << extra_bytes;
  std::memcpy(out, &word, sizeof word);
  return out + extra_bytes + 1;
}

[[gnu::always_inline]] inline uint64_t take_varint(const uint8_t*& in) {
  uint64_t word = 0;
  std::memcpy(&word, in, sizeof word);
  if ((word & 3U) != 0) [[likely]] {
    const uint64_t second_byte = ~word & 1U;
    in += 1 + second_byte;
    return second_byte != 0 ? (word & 0xffffU) >> 2U : (word & 0xffU) >> 1U;
  }
  if ((word & 0xffU) == 0) [[unlikely]] {
    std::memcpy(&word, in + 1, sizeof word);
    in += kMaxVarintBytes;
    return word;
  }
  const unsigned bytes = static_cast<unsigned>(std::countr_zero(word)) + 1;
  in += bytes;
  return word << (64 - 8 * bytes) >> (64 - 7 * bytes);
}

constexpr uint64_t zigzag(int64_t value) {
  return static_cast<uint64_t>(value) << 1U ^ static_cast<uint64_t>(value >> 63U);
}
constexpr int64_t unzigzag(uint64_t value) { return static_cast<int64_t>(value >> 1U ^ (0 - (value & 1U))); }

// Arguments may be any 64 bits, so their differences wrap.
constexpr int64_t wrapping_add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t wrapping_subtract(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

}  // namespace strait::format
