#include "reading/analysis/endpoints/recent_work.h"

#include <algorithm>

namespace strait::analysis::endpoints {

void RecentWork::sort() {
  if (!std::ranges::is_sorted(work_, {}, &Work::start_ns)) {
    std::ranges::stable_sort(work_, {}, &Work::start_ns);
  }
  Work before{};
  for (Work& work : work_) {
    work.computing_until_ns = std::max(before.computing_until_ns, work.computes ? work.end_ns : 0);
    work.busy_until_ns = std::max(before.busy_until_ns, work.end_ns);
    work.busy_ns = before.busy_ns + work.busy_until_ns - std::max(before.busy_until_ns, work.start_ns);
    before = work;
  }
}

int64_t RecentWork::drop_until(int64_t time_ns) {
  int64_t correlation = 0;
  std::erase_if(work_, [&](const Work& work) {
    if (work.end_ns < time_ns) correlation = std::max(correlation, work.correlation);
    return work.end_ns < time_ns;
  });
  return correlation;
}

RecentWork::Work RecentWork::last_before(int64_t time_ns) const {
  const auto later = std::ranges::lower_bound(work_, time_ns, {}, &Work::start_ns);
  return later != work_.begin() ? later[-1] : Work{};
}

int64_t RecentWork::computing_until_ns(int64_t start_ns, int64_t end_ns) const {
  // The kernel that follows may be started early, to prepare itself.
  constexpr int64_t kEarlyStartNs = 20'000;
  return std::min(std::max(last_before(end_ns - kEarlyStartNs).computing_until_ns, start_ns), end_ns);
}

int64_t RecentWork::idle_ns(int64_t start_ns, int64_t end_ns) const {
  const auto busy_until = [&](int64_t time_ns) {
    const Work last = last_before(time_ns);
    return last.busy_ns - std::max<int64_t>(last.busy_until_ns - time_ns, 0);
  };
  return start_ns < end_ns ? end_ns - start_ns - (busy_until(end_ns) - busy_until(start_ns)) : 0;
}

}  // namespace strait::analysis::endpoints
