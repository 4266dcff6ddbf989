#include "kernels/shares.h"

#include <algorithm>

#include "base/text.h"

namespace strait::counters {
namespace {

constexpr double kMostExcessPct = 5;

// rocprof-compute gives these in percent, but their dividend counts other things than their divisor.
constexpr std::string_view kRatios =
    "l2_writeback_pct l2_eviction_pct l2_fabric_request_pct uncached_read_pct uncached_write_pct";

// These add up stalls that can overlap, or take every wave to be full. Sound counters can take them far over.
constexpr std::string_view kUpperBounds =
    "vmem_stall_pct hbm_stall_pct peer_stall_pct pcie_stall_pct fabric_read_stall_pct "
    "fabric_write_backpressure_pct l1_coalescing_pct ta_coalescing_pct td_coalescable_pct";

bool is_share(std::string_view key) {
  return key.ends_with("_pct") && !key.ends_with("_all_channels_pct") && !is_listed(kRatios, key);
}

}  // namespace

std::optional<double> as_share(double pct) {
  if (pct >= -kMostExcessPct && pct <= 100 + kMostExcessPct) return std::clamp(pct, 0.0, 100.0);
  return std::nullopt;
}

void keep_in_range(std::string_view key, Value& value) {
  if (!value.number || (*value.number >= 0 && *value.number <= 100) || !is_share(key)) return;
  value.number = is_listed(kUpperBounds, key) ? 100 : as_share(*value.number);
  if (value.number) return;
  value.reason = key.ends_with("_peak_pct")
                     ? "the traffic exceeds the peak, so a cache served it or a clock or duration is wrong"
                     : "the part exceeds the whole, so the counters come from runs that differed";
}

}  // namespace strait::counters
