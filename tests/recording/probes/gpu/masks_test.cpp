#include "recording/probes/gpu/masks.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

namespace strait::gpu {
namespace {

using Indexes = std::vector<int16_t>;

constexpr const char* kUnset = nullptr;
constexpr int16_t kUnknown = VisibleGpus::kUnknown;

// GPU n is "GPU-abc<n>00000000beef".
Inventory eight_gpus() {
  Inventory node{8};
  for (uint64_t i = 0; i < node.size; ++i) {
    node.gpus[i] = {{}, amd_uuid(0xabc0'0000'0000'beef | i << 48U), pci_address(0, (0x10 + i) << 8U)};
  }
  return node;
}

Indexes visible(Vendor vendor, const char* rocr, const char* hip, const char* cuda, const Inventory& node) {
  for (const auto& [name, value] : {std::pair{"ROCR_VISIBLE_DEVICES", rocr},
                                    {"HIP_VISIBLE_DEVICES", hip},
                                    {"CUDA_VISIBLE_DEVICES", cuda}}) {
    value != kUnset ? setenv(name, value, 1) : unsetenv(name);
  }
  const VisibleGpus gpus = apply_masks(vendor, node);
  return {gpus.index_by_ordinal.begin(), gpus.index_by_ordinal.begin() + gpus.size};
}

Indexes amd(const char* rocr, const char* hip = kUnset, const char* cuda = kUnset) {
  return visible(Vendor::kAmd, rocr, hip, cuda, eight_gpus());
}

TEST(Masks, ListsAndPermutations) {
  EXPECT_EQ(amd(kUnset), Indexes({0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(amd("4,5"), Indexes({4, 5}));
  EXPECT_EQ(amd(kUnset, "5,4"), Indexes({5, 4}));
  EXPECT_EQ(amd(" 3 ,\t1,"), Indexes({3, 1}));
}

TEST(Masks, HipCountsWhatRocrLeaves) {
  EXPECT_EQ(amd("7,2,4", "2,0"), Indexes({4, 7}));
  EXPECT_EQ(amd("7,2", "2"), Indexes());
  EXPECT_EQ(amd("7,2", "GPU-abc2,GPU-abc3"), Indexes({2}));
  EXPECT_EQ(amd("7", "GPU-abc"), Indexes({7}));
}

TEST(Masks, HipReadsCudasVariableWhenItHasNoneOfItsOwn) {
  EXPECT_EQ(amd("4,5,6", kUnset, "2"), Indexes({6}));
  EXPECT_EQ(amd(kUnset, "", "2"), Indexes({2}));
  EXPECT_EQ(amd(kUnset, "1", "2"), Indexes({1}));
  EXPECT_EQ(visible(Vendor::kNvidia, "1", "1", "3,2", eight_gpus()), Indexes({3, 2}));
}

TEST(Masks, EmptyOnes) {
  EXPECT_EQ(amd(""), Indexes());
  EXPECT_EQ(amd("1", "", ""), Indexes({1}));
  EXPECT_EQ(visible(Vendor::kNvidia, kUnset, kUnset, "", eight_gpus()), Indexes());
}

TEST(Masks, AnInvalidEntryEndsTheList) {
  for (const char* mask :
       {"2,8,1", "2,-1,1", "2,,1", "2,x,1", "2,1x", "2,GPU-,1", "2,GPU-dead,1", "2,GPU-abc,1",
        "2,GPU-abc100000000beef0", "2,99999999999999999999999", "2, ,1", "2,2,1"}) {
    EXPECT_EQ(amd(mask), Indexes({2})) << mask;
  }
  EXPECT_EQ(amd(kUnset, "2,2,1"), Indexes({2, 1}));
}

TEST(Masks, UuidsAndTheirPrefixes) {
  EXPECT_EQ(amd("GPU-abc600000000beef,1, gpu-ABC3"), Indexes({6, 1, 3}));
  EXPECT_TRUE(masks_name_uuids(Vendor::kAmd));
  EXPECT_FALSE(masks_name_uuids(Vendor::kNvidia));
}

TEST(Masks, OnlyNumbersAreMappedOnAnUnknownNode) {
  EXPECT_EQ(visible(Vendor::kAmd, "GPU-abc6,12,GPU-abc1", "2,1,0", kUnset, {}),
            Indexes({kUnknown, 12, kUnknown}));
  EXPECT_EQ(visible(Vendor::kNvidia, kUnset, kUnset, "MIG-b1010203", eight_gpus()), Indexes({kUnknown}));
}

TEST(Identity, UuidsAreSpeltAsInMasks) {
  const auto text = [](Vendor vendor, const char* bytes) {
    return std::string(uuid_text(vendor, UuidBytes(bytes, 16)).data());
  };
  const std::array<char, 16> zeros{};
  const std::array<char, 16> number{'\xef', '\xbe', 0, 0, 0, 0, '\xc3', '\xab'};
  EXPECT_EQ(text(Vendor::kAmd, "ABC300000000beef"), "GPU-abc300000000beef");
  EXPECT_EQ(text(Vendor::kAmd, number.data()), "GPU-abc300000000beef");
  EXPECT_EQ(text(Vendor::kNvidia, "\xf0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17"),
            "GPU-f0010203-0405-0607-0809-0a0b0c0d0e0f");
  EXPECT_EQ(text(Vendor::kAmd, zeros.data()), "");
  EXPECT_EQ(text(Vendor::kNvidia, zeros.data()), "");
}

TEST(Identity, PartitionsThatShareAUuidDifferInTheirAddress) {
  Inventory node = eight_gpus();
  node.gpus[3].uuid = node.gpus[2].uuid;
  EXPECT_EQ(node.find(node.gpus[3]), 3U);
  EXPECT_EQ(node.find({.uuid = node.gpus[3].uuid}), 2U);
  EXPECT_EQ(node.find({.pci_address = node.gpus[5].pci_address}), 5U);
  EXPECT_EQ(node.find({}), std::nullopt);
}

}  // namespace
}  // namespace strait::gpu
