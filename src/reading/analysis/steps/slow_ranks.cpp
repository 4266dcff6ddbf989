#include "reading/analysis/steps/slow_ranks.h"

#include <algorithm>

namespace strait::analysis {
namespace {

int64_t rank_behind(const Steps& steps, const Steps::Slow& slow,
                    std::span<const waits::RankSummary> summaries) {
  const trace::Window times = steps.times_of(slow.step, slow.step);
  const int64_t others = std::max<int64_t>(steps.count() - steps.warm_up - 1, 1);
  std::vector<std::pair<int64_t, int64_t>> extras;  // the time, and the rank
  for (const waits::RankSummary& summary : summaries) {
    const int64_t work_ns = summary.history.between(times).work_ns();
    const int64_t usual_ns = (summary.history.between(steps.steady()).work_ns() - work_ns) / others;
    extras.emplace_back(work_ns - std::min(usual_ns, steps.median_ns), summary.rank);
  }
  std::ranges::sort(extras, std::greater());
  const int64_t lead_ns = extras.front().first - std::max<int64_t>(extras[extras.size() / 2].first, 0);
  return lead_ns >= (slow.duration_ns - steps.median_ns) / 2 ? extras.front().second : -1;
}

}  // namespace

void name_slow_ranks(Steps& steps, std::span<const waits::RankSummary> summaries, size_t recorded_ranks) {
  for (Steps::Slow& slow : steps.slow) {
    if (recorded_ranks == 1 && summaries.size() <= 1) {
      slow.rank = steps.rank;
    } else if (summaries.size() > 1) {
      slow.rank = rank_behind(steps, slow, summaries);
    }
  }
}

}  // namespace strait::analysis
