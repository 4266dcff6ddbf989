#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "reading/trace/definitions.h"

namespace strait::trace {

// Gives every process its Timebase, start and gap, and the recording its origin. `clocks` is by process.
//
// All processes of a host share one straight line from ticks to time, drawn through the two readings that lie
// furthest apart. Their events therefore keep their true order. Hosts are placed by their real-time clocks.
void calibrate(Recording& recording, std::span<const ClockReadings> clocks);

// By process. Hosts are numbered from 0, in the order of their lowest ranks.
std::vector<uint32_t> number_hosts(const Recording& recording);

struct Correction {
  int64_t offset_ns = 0;
  double drift = 0;

  [[nodiscard]] int64_t apply(int64_t time_ns) const {
    return time_ns + offset_ns + std::llround(drift * static_cast<double>(time_ns));
  }
};

// `corrections` is by host. Every time in the recording's tables follows, and its origin moves to the new
// earliest start.
void correct_clocks(Recording& recording, std::span<const Correction> corrections);

}  // namespace strait::trace
