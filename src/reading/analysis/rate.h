#pragma once

#include <cstdint>
#include <optional>

namespace strait::analysis {

// Nothing when no time was measured.
inline std::optional<double> per_second(double amount, int64_t time_ns) {
  return time_ns > 0 ? std::optional(amount * 1e9 / static_cast<double>(time_ns)) : std::nullopt;
}

}  // namespace strait::analysis
