#include "reading/analysis/causes/track.h"

#include <gtest/gtest.h>

namespace strait::analysis::causes {
namespace {

constexpr int64_t kPeriodNs = 10'000'000;
constexpr int64_t kSamples = 360'000;
constexpr int64_t kEndNs = kSamples * kPeriodNs;

// An hour of samples, of which every fourth is at spot 1.
Track long_track() {
  Track track;
  for (int64_t i = 1; i <= kSamples; ++i) {
    track.add({i * kPeriodNs, kPeriodNs, i % 4 == 0 ? 1U : 2U, Sighting::Kind::kInstant});
    if (i % 100 == 0) track.tidy(i * kPeriodNs, 512);
  }
  return track;
}

TEST(Track, StaysSmallAndKeepsAllOfItsTime) {
  int64_t count = 0;
  int64_t time_ns = 0;
  long_track().for_each_within(0, kEndNs, [&](const Sighting& sighting) {
    ++count;
    time_ns += sighting.time_ns;
  });
  EXPECT_LT(count, 1500);
  EXPECT_EQ(time_ns, kEndNs);
}

TEST(Track, ShowsTheSharesInARecentStretchOfAnyLength) {
  Track track = long_track();
  for (const int64_t length_ns : {kEndNs / 10'000, kEndNs / 100, kEndNs}) {
    std::array<double, 3> shares{};
    track.for_each_within(kEndNs - length_ns, kEndNs, [&](const Sighting& sighting) {
      shares.at(sighting.spot) += static_cast<double>(sighting.time_ns) / static_cast<double>(length_ns);
    });
    EXPECT_NEAR(shares[1] + shares[2], 1, 0.05) << length_ns;
    EXPECT_NEAR(shares[1], 0.25, 0.12) << length_ns;
  }
}

TEST(Track, CountsOnlyThePartOfASleepThatLiesInAStretch) {
  Track track;
  track.add({500, 200, 2, Sighting::Kind::kSleep});
  track.add({100, 50, 1, Sighting::Kind::kInstant});
  track.tidy(0, 512);
  const auto time_within_ns = [&](int64_t from_ns, int64_t to_ns) {
    int64_t time_ns = 0;
    track.for_each_within(from_ns, to_ns,
                          [&](const Sighting& each) { time_ns += each.time_within_ns(from_ns, to_ns); });
    return time_ns;
  };
  EXPECT_EQ(time_within_ns(100, 300), 0);
  EXPECT_EQ(time_within_ns(200, 350), 50);
  EXPECT_EQ(time_within_ns(90, 600), 250);
}

}  // namespace
}  // namespace strait::analysis::causes
