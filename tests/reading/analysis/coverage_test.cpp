#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "reading/analysis/gpu.h"

namespace strait::analysis {
namespace {

// Several times as many intervals as are held at once, each up to a few thousand places out of order.
TEST(Coverage, CountsOverlapOnce) {
  constexpr int64_t kIntervals = 1'000'000;
  std::mt19937_64 random(1);
  std::vector<bool> covered(10 * kIntervals + 50'000);
  Coverage coverage;
  for (int64_t i = 0; i < kIntervals; ++i) {
    const auto start = 10 * i + static_cast<int64_t>(random() % 40'000);
    const auto end = start + static_cast<int64_t>(random() % 12);
    coverage.add(start, end);
    std::fill(covered.begin() + start, covered.begin() + end, true);
  }
  EXPECT_EQ(coverage.total_ns(), std::count(covered.begin(), covered.end(), true));
}

TEST(Coverage, ALongKernelThatEndsLastCoversTheShortOnes) {
  constexpr int64_t kIntervals = 600'000;
  Coverage coverage;
  for (int64_t i = 0; i < kIntervals; ++i) coverage.add(100 + 10 * i, 105 + 10 * i);
  coverage.add(50, 10 * kIntervals + 150);
  EXPECT_EQ(coverage.total_ns(), 10 * kIntervals + 100);
}

}  // namespace
}  // namespace strait::analysis
