// `rank-N.alive` says how long a rank ran whose launcher never saw its end. It holds the time since the Unix
// epoch, in nanoseconds, at which the launcher last ran, and is locked with flock for as long as that does.
#pragma once

#include <cstdint>

namespace strait::format {

inline constexpr const char* kHeartbeatSuffix = ".alive";
using HeartbeatNs = int64_t;

}  // namespace strait::format
