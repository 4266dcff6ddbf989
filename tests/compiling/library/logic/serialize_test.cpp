#include <gtest/gtest.h>

#include "compiling/library/logic/logic.h"
#include "recording/format/checksum.h"

namespace strait::logic {
namespace {

Logic sample() {
  return parse_logic(R"([v, s, {Architecture: gfx942, CUCount: 80, IsAPU: 1}, [],
    {DataType: 2, TransposeA: 1, TransposeB: 0, ComplexConjugateA: 1, UseBeta: 0, StridedBatched: 0},
    [{WorkGroup: [8, 4, 2], ThreadTile: [2, 3], DepthU: 16}, {}], [2, 3, 0, 1],
    [[[1, 200, 3, 4294967295], [1, 97.297]], [[5, 6, 7, 8], [0, 0.00158966]], [[0, 0, 0, 0], [0, -1e300]]],
    null, null, CUEfficiency, Fp16AltImpl, GridBased, Fp16AltImplRound])",
                     "sample");
}

// As a writer with a fault, or of another version, would leave it.
std::string with_new_checksum(std::string bytes) {
  const uint64_t checksum = format::hash_bytes(bytes.data() + 16, bytes.size() - 16);
  return bytes.replace(8, 8, bytes_of(checksum));
}

TEST(SerializedLogic, KeepsEveryMember) {
  const Logic logic = sample();
  ASSERT_EQ(logic.table.size(), 3U);
  EXPECT_TRUE(deserialize(serialize(logic), "sample") == logic);

  const Logic skipped = parse_logic("{unrelated: 1}", "other");
  ASSERT_FALSE(skipped.skipped.empty());
  EXPECT_TRUE(deserialize(serialize(skipped), "other") == skipped);
}

// If this fails, raise kSerializedVersion: users' caches hold the old bytes.
TEST(SerializedLogic, ChangesOnlyWithItsVersion) {
  const std::string bytes = serialize(sample());
  EXPECT_EQ(kSerializedVersion, 1U);
  EXPECT_EQ(format::hash_bytes(bytes.data(), bytes.size()), 5244157034551718766U);
}

TEST(SerializedLogic, IsRefusedWhenDamagedOrCut) {
  const std::string bytes = serialize(sample());
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 4;
    EXPECT_FALSE(deserialize(damaged, "")) << at;
    EXPECT_FALSE(deserialize(bytes.substr(0, at), "")) << at;
    EXPECT_FALSE(at >= 16 && deserialize(with_new_checksum(bytes.substr(0, at)), "")) << at;
  }
}

TEST(SerializedLogic, IsRefusedWithAnotherVersionOrARowWithoutItsSolution) {
  std::string bytes = serialize(sample());
  ASSERT_TRUE(deserialize(with_new_checksum(bytes), ""));
  bytes[16] += 2;
  EXPECT_FALSE(deserialize(with_new_checksum(bytes), ""));

  Logic logic = sample();
  logic.solutions.pop_back();
  EXPECT_FALSE(deserialize(serialize(logic), ""));
}

}  // namespace
}  // namespace strait::logic
