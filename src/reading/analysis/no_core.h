// The time in which a rank could have run and had no core, and the cores that it had.
#pragma once

#include <algorithm>
#include <map>

#include "reading/trace/call.h"
#include "recording/format/no_core.h"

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
  std::map<uint32_t, int64_t> outside_by_thread_ns;  // only while its process is read
  std::map<CoreSupply, int64_t> by_supply_ns;

  void add(const trace::Process& process, const trace::Call& span) {
    using namespace format::no_core;
    const int64_t time_ns = time_without_core_ns(span);
    const auto count = [&](Position position) {
      return std::clamp<int64_t>(span.values[position], 0, INT32_MAX);
    };
    by_supply_ns[{process.text(span.values[kCpus]), count(kCores), count(kThreads), count(kQuotaMillicores),
                  count(kHostCores)}] += time_ns;
    if (span.within != nullptr) return;
    outside_calls_ns = std::max(outside_calls_ns, outside_by_thread_ns[span.thread] += time_ns);
  }

  NoCore& operator+=(const NoCore& other) {
    outside_calls_ns = std::max(outside_calls_ns, other.outside_calls_ns);
    for (const auto& [supply, time_ns] : other.by_supply_ns) by_supply_ns[supply] += time_ns;
    return *this;
  }
};

}  // namespace strait::analysis
