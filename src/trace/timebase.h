#pragma once

#include <span>

#include "trace/definitions.h"

namespace strait::trace {

// Gives every process its Timebase, start and gap, and the recording its origin. `clocks` is by process.
//
// All processes of a host share one straight line from ticks to time, drawn through the two readings that lie
// furthest apart. Their events therefore keep their true order. Hosts are placed by their real-time clocks.
void calibrate(Recording& recording, std::span<const ClockReadings> clocks);

}  // namespace strait::trace
