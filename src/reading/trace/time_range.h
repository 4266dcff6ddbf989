#pragma once

#include <algorithm>
#include <cstdint>

namespace strait::trace {

// No time of a recording is negative or later than this, 146 years, whatever its files say. So the difference
// of two cannot overflow, and none is INT64_MAX, which stands for "never".
inline constexpr int64_t kLatestNs = (int64_t{1} << 62U) - 1;

constexpr int64_t possible_time(int64_t time_ns) { return std::clamp<int64_t>(time_ns, 0, kLatestNs); }

}  // namespace strait::trace
