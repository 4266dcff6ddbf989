// How a rank's time was split as the run went on, in bounded memory. The loop is known only once all has been
// read, and this then says what each rank did in it.
#pragma once

#include <cstdint>
#include <vector>

#include "reading/trace/window.h"

namespace strait::analysis {

// The sums up to a time, or between two.
struct TimeSplit {
  int64_t time_ns = 0;
  int64_t communication_ns = 0;
  int64_t no_core_ns = 0;  // outside that

  [[nodiscard]] int64_t useful_ns() const { return time_ns - communication_ns; }
  [[nodiscard]] int64_t work_ns() const { return useful_ns() - no_core_ns; }
};

// It is exact at the edges of its window, and in every call or stretch of work that is longer than its
// spacing.
struct SplitHistory {
  int64_t next_ns = 0;  // what comes earlier is not kept
  TimeSplit last;
  int64_t spacing_ns = 0;
  size_t most_kept = 0;
  trace::Window window;
  std::vector<TimeSplit> kept;

  // At the end of a call. The communication that is new came last.
  void add(const TimeSplit& now) {
    if (now.time_ns >= next_ns) [[unlikely]] {
      keep(now);
    }
    last = now;
  }
  void keep(const TimeSplit& now);

  // Of the part of that time in which the rank was in its job.
  [[nodiscard]] TimeSplit between(const trace::Window& part) const;
};

// For one rank of a job of this size.
SplitHistory start_history(size_t ranks, const trace::Window& window);

}  // namespace strait::analysis
