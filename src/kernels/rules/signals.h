// What Strait's rules know of one dispatch. Each architecture gives a formula for the signals that its
// counters allow, so the rules themselves name no counter. noise.cpp says how each varies from run to run.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/workload.h"

namespace strait::counters {

enum class Signal : uint8_t {
  kDurationUs,       // that of the timestamps, unless it is far longer than the counted cycles take
  kSureDurationUs,   // what both the timestamps and the cycles show that it took at least
  kLeastDurationUs,  // timestamps under this contradict the cycles
  kComputeUs,        // the instructions' time at the peak
  kHbmBytes,
  kHbmOverPeak,
  kHbmPct,  // these six are shares of a unit's peak
  kL2Pct,
  kL1Pct,
  kSharedPct,
  kComputePct,
  kArithmeticPct,  // compute, less what only serves loads and stores
  kReachablePct,   // the share of HBM's peak that a good streaming kernel gets
  kHbmStallPct,
  kUsedPct,  // of the bytes that loads and stores move; an upper bound where the access width is not counted
  kUsedBytes,      // likewise
  kPiecesPerLine,  // of a cache line that one request takes: 1 for a gather, more for a short stride
  kConflictPct,
  kAtomicPct,        // of the accesses to global memory
  kAtomicSerialPct,  // of the duration, if the atomics took turns
  kSpillPct,         // of the accesses to L1
  kHostGbps,
  kPeerGbps,
  kRemoteGbps,  // the two together, for when they cannot be told apart
  kGridPct,     // the launched waves, of those that the GPU holds at once
  kOccupancyPct,
  kMemoryWaitPct,
  kTranslationStallPct,
  kCount
};

// NaN where there is no value, so that no comparison with it holds. One is kept for every dispatch.
struct Signals {
  std::array<float, static_cast<size_t>(Signal::kCount)> values;

  double operator[](Signal signal) const { return values[static_cast<size_t>(signal)]; }
  void set(Signal signal, double value) { values[static_cast<size_t>(signal)] = static_cast<float>(value); }
};

struct SignalFormula {
  Signal signal;
  std::string formula;
};

std::vector<SignalFormula> signal_formulas(const Workload& workload);
Signals make_signals(std::span<const SignalFormula> formulas, std::span<const Value> values);

}  // namespace strait::counters
