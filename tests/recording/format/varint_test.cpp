#include "recording/format/varint.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>

namespace strait::format {
namespace {

using Buffer = std::array<uint8_t, 2 * kMaxVarintBytes>;

size_t encoded_bytes(uint64_t value) {
  Buffer buffer{};
  return static_cast<size_t>(put_varint(buffer.data(), value) - buffer.data());
}

bool survives(uint64_t value, uint8_t next_byte) {
  Buffer buffer{};
  uint8_t* end = put_varint(buffer.data(), value);
  std::fill(end, buffer.data() + buffer.size(), next_byte);
  const uint8_t* in = buffer.data();
  return take_varint(in) == value && in == end;
}

TEST(Varint, TakesSevenBitsAByteUpToEightBytes) {
  for (size_t bytes = 1; bytes <= 8; ++bytes) {
    const uint64_t first_too_large = uint64_t{1} << 7 * bytes;
    EXPECT_EQ(encoded_bytes(first_too_large - 1), bytes);
    EXPECT_EQ(encoded_bytes(first_too_large), bytes + 1);
    EXPECT_TRUE(survives(first_too_large - 1, 0xff));
    EXPECT_TRUE(survives(first_too_large, 0xff));
  }
  EXPECT_EQ(encoded_bytes(UINT64_MAX), kMaxVarintBytes);
}

TEST(Varint, ReadsBackWhateverFollows) {
  EXPECT_TRUE(rc::check(
      [](uint64_t bits, uint8_t shift, uint8_t next) { return survives(bits >> shift % 64, next); }));
}

TEST(Varint, ZigzagKeepsSmallNumbersSmall) {
  EXPECT_EQ(zigzag(-1), 1U);
  EXPECT_EQ(zigzag(1), 2U);
  for (const int64_t value : {INT64_MIN, int64_t{-3}, int64_t{0}, INT64_MAX}) {
    EXPECT_EQ(unzigzag(zigzag(value)), value);
  }
}

}  // namespace
}  // namespace strait::format
