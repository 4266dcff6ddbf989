// The time in which a rank could have run and had no core, and the cores that it had.
#pragma once

#include <algorithm>
#include <map>

#include "reading/trace/call.h"

namespace strait::analysis {

inline int64_t time_without_core_ns(const trace::Call& span) {
  return std::clamp<int64_t>(span.get(format::FieldKind::kNoCoreNs), 0, span.time_ns());
}

// format/no_core.h describes these.
struct CoreSupply {
  trace::StringId cpus = trace::kEmptyWord;
  int64_t cores = 0;
  int64_t threads = 0;
  int64_t quota_millicores = 0;
  int64_t host_cores = 0;
  auto operator<=>(const CoreSupply&) const = default;
};

struct NoCore {
  // Of the thread that lost the most. In a call that only waits, the lack of a core costs nothing.
  int64_t outside_calls_ns = 0;
  std::map<CoreSupply, int64_t> by_supply_ns;
};

// Whether that much time without a core is more than any machine's housekeeping takes.
bool is_starvation(int64_t lost_ns, int64_t total_ns);

}  // namespace strait::analysis
