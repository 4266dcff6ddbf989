#include "recording/probes/gpu/foreign_clock.h"

#include <algorithm>

#include "recording/record/clock.h"

namespace strait::gpu {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

double difference(uint64_t a, uint64_t b) { return static_cast<double>(static_cast<int64_t>(a - b)); }

}  // namespace

void ForeignClock::read(uint64_t (*now_ns)()) {
  // An interrupt between the readings would skew the pair, so keep the tightest of a few.
  Pair pair;
  uint64_t best_width = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = record::now_ticks();
    const uint64_t ns = now_ns();
    const uint64_t width = record::now_ticks() - before;
    if (width < best_width) pair = {before + width / 2, ns};
    best_width = std::min(best_width, width);
  }
  if (start_ns_ == 0) {
    start_ns_ = pair.ns;
    base_ = latest_ = pair;
    return;
  }
  // CUPTI's clock is the calendar's, which can be set. A step says nothing about the rate.
  const double elapsed_ns = difference(pair.ns, latest_.ns);
  const double surprise_ns = elapsed_ns - difference(pair.ticks, latest_.ticks) / ticks_per_ns_;
  const bool rate_is_known = difference(latest_.ns, base_.ns) > kSecondNs / 10.0;
  if (rate_is_known && std::max(surprise_ns, -surprise_ns) > 100'000 + std::max(elapsed_ns, 0.0) / 1000) {
    base_.ns += static_cast<uint64_t>(static_cast<int64_t>(surprise_ns));
    start_ns_ = std::min(start_ns_, base_.ns);
  }
  latest_ = pair;
  if (pair.ns > base_.ns) ticks_per_ns_ = difference(pair.ticks, base_.ticks) / difference(pair.ns, base_.ns);
}

uint64_t ForeignClock::ticks_at(uint64_t ns) const {
  return latest_.ticks +
         static_cast<uint64_t>(static_cast<int64_t>(difference(ns, latest_.ns) * ticks_per_ns_));
}

bool ForeignClock::is_since_start(uint64_t ns) const {
  // The vendor's own conversion from the GPU's clock is not exact.
  return ns + kSecondNs >= start_ns_ && ns != 0 && ns <= latest_.ns + 10 * kSecondNs;
}

}  // namespace strait::gpu
