#include "kernels/rules/noise.h"

#include <algorithm>
#include <cmath>

#include "kernels/shares.h"

namespace strait::counters {
namespace {

using enum Signal;

// Two runs of a dispatch differ by about this share of its duration, and by this much in its launch.
constexpr double kNoiseShare = 0.03;
constexpr double kNoiseUs = 1;

// Work is the same while the larger value is at most `factor` times the smaller, and `slack` more.
struct Likeness {
  Signal signal;
  double factor;
  double slack;
};

// The last is for work that no count shows, such as atomics that meet on one address.
constexpr Likeness kSameWork[] = {{kGridPct, 1.1, 0},     {kUsedBytes, 1.1, 1e5}, {kUsedPct, 1.1, 0},
                                  {kHbmBytes, 1.25, 1e6}, {kComputeUs, 1.25, 1},  {kConflictPct, 1.1, 2},
                                  {kAtomicPct, 1.1, 2},   {kSpillPct, 1.1, 2},    {kSureDurationUs, 3, 10}};

// What a signal does in a run that goes faster.
enum class Trend : uint8_t { kStays, kRises, kRisesWithCompute, kFalls };

enum class Range : uint8_t {
  kOpen,
  kLoad,  // above 100% the unit was saturated, and the duration or the peak is a little off
  kPart   // far above 100% the two counters contradict each other, and say nothing
};

struct Nature {
  Trend trend;
  Range range;
};

Nature nature_of(Signal signal) {
  switch (signal) {
    case kHbmPct:
    case kL2Pct:
    case kL1Pct:
    case kSharedPct:
    case kOccupancyPct: return {Trend::kRises, Range::kLoad};
    case kComputePct:
    case kArithmeticPct: return {Trend::kRisesWithCompute, Range::kLoad};
    case kConflictPct:
    case kAtomicPct:
    case kSpillPct: return {Trend::kRises, Range::kPart};
    case kUsedPct:
    case kMemoryWaitPct:
    case kTranslationStallPct: return {Trend::kFalls, Range::kPart};
    case kHbmOverPeak:
    case kHbmStallPct:
    case kAtomicSerialPct:
    case kHostGbps:
    case kPeerGbps:
    case kRemoteGbps: return {Trend::kRises, Range::kOpen};
    case kDurationUs: return {Trend::kFalls, Range::kOpen};
    default: return {Trend::kStays, Range::kOpen};
  }
}

// Appends the pieces of `group` within which `value` stays alike. Those without a value make one piece.
template <class Read>
void cut(std::span<size_t> group, Read value, double factor, double slack,
         std::vector<std::span<size_t>>& pieces) {
  const auto unknown = std::ranges::partition(group, [&](size_t index) { return !std::isnan(value(index)); });
  if (!unknown.empty()) pieces.emplace_back(unknown);
  std::span<size_t> rest = group.first(group.size() - unknown.size());
  std::ranges::sort(rest, {}, value);
  while (!rest.empty()) {
    const double most = factor * std::abs(value(rest.front())) + slack;
    pieces.emplace_back(rest.begin(), std::ranges::upper_bound(rest, most, {}, value));
    rest = rest.subspan(pieces.back().size());
  }
}

}  // namespace

std::vector<std::span<const size_t>> group_by_work(std::span<size_t> dispatches,
                                                   const Measurements& measurements,
                                                   std::span<const Signals> signals) {
  std::vector<std::span<size_t>> groups;
  const auto kernel = [&](size_t index) {
    return static_cast<double>(measurements.dispatches[index].kernel);
  };
  cut(dispatches, kernel, 1, 0, groups);
  for (const Likeness& likeness : kSameWork) {
    const auto value = [&](size_t index) { return signals[index][likeness.signal]; };
    std::vector<std::span<size_t>> pieces;
    for (const std::span<size_t> group : groups) cut(group, value, likeness.factor, likeness.slack, pieces);
    groups = std::move(pieces);
  }
  return {groups.begin(), groups.end()};
}

Typical typical_signals(std::span<const size_t> group, std::span<const Signals> signals) {
  Typical typical;
  std::vector<double> values;
  for (size_t place = 0; place < typical.signals.values.size(); ++place) {
    const auto signal = static_cast<Signal>(place);
    const auto [trend, range] = nature_of(signal);
    values.clear();
    bool was_recorded = false;
    for (const size_t index : group) {
      double value = signals[index][signal];
      if (std::isnan(value)) continue;
      was_recorded = true;
      if (range == Range::kLoad) value = std::min(value, 100.0);
      if (range == Range::kPart) value = as_share(value).value_or(kUnknown);
      if (!std::isnan(value)) values.push_back(value);
    }
    if (values.empty()) {
      typical.signals.set(signal, kUnknown);
      typical.is_contradictory = typical.is_contradictory || was_recorded;
      continue;
    }
    // Interference only slows a dispatch down, so of two middle values that of the faster run is taken.
    const auto middle = values.begin() + (std::ssize(values) - (trend == Trend::kFalls ? 1 : 0)) / 2;
    std::ranges::nth_element(values, middle);
    typical.signals.set(signal, *middle);
  }
  return typical;
}

std::array<Signals, 4> noisy_runs(const Signals& signals) {
  const double noise = 1 + kNoiseShare + kNoiseUs / signals[kDurationUs];
  std::array<Signals, 4> runs{};
  for (size_t run = 0; run < runs.size(); ++run) {
    const double speed = run < 2 ? noise : 1 / noise;
    const std::array<double, 4> factors{1, speed, run % 2 == 0 ? noise : 1 / noise, 1 / speed};  // by Trend
    for (size_t place = 0; place < signals.values.size(); ++place) {
      const auto signal = static_cast<Signal>(place);
      const auto [trend, range] = nature_of(signal);
      const double value = signals[signal] * factors.at(static_cast<size_t>(trend));
      runs.at(run).set(signal, range == Range::kOpen ? value : std::min(value, 100.0));
    }
  }
  return runs;
}

}  // namespace strait::counters
