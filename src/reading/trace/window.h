#pragma once

#include <algorithm>
#include <cstdint>

#include "reading/trace/call.h"

namespace strait::trace {

// A part of the run, in nanoseconds since the recording's origin. Both ends belong to it.
struct Window {
  int64_t start_ns = INT64_MIN;
  int64_t end_ns = INT64_MAX;

  [[nodiscard]] bool is_whole() const { return start_ns == INT64_MIN && end_ns == INT64_MAX; }
  [[nodiscard]] int64_t clamp(int64_t time_ns) const { return std::clamp(time_ns, start_ns, end_ns); }
  // Then so do the call's ancestors. A call that never returned lasts for ever.
  [[nodiscard]] bool overlaps(const Call& call) const {
    return call.start_ns <= end_ns && (call.end_ns >= start_ns || call.state == CallState::kOpen);
  }
  [[nodiscard]] int64_t time_ns(const Call& call) const { return clamp(call.end_ns) - clamp(call.start_ns); }
};

}  // namespace strait::trace
