// How the signals differ between two runs of the same work, and what is left of them without that.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/rules/signals.h"

namespace strait::counters {

// Reorders `dispatches`, which are indexes into `signals` and the measurements, and cuts them into those of
// one kernel that do the same work. One kernel may be launched in ways that have nothing in common.
std::vector<std::span<const size_t>> group_by_work(std::span<size_t> dispatches,
                                                   const Measurements& measurements,
                                                   std::span<const Signals> signals);

struct Typical {
  Signals signals;
  bool is_contradictory = false;  // a signal has no value because every dispatch had an impossible one
};

// The median of each signal, which neither one timestamp nor one pass can move far. Every share is in range.
Typical typical_signals(std::span<const size_t> group, std::span<const Signals> signals);

// The signals of other runs, at the edges of what noise does: with the load on memory and that on the compute
// units each a little higher or lower.
std::array<Signals, 4> noisy_runs(const Signals& signals);

}  // namespace strait::counters
