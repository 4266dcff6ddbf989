#include "reading/analysis/steps/time_split.h"

#include <algorithm>

#include "reading/analysis/finding.h"

namespace strait::analysis {
namespace {

TimeSplit split_at(const SplitHistory& history, int64_t time_ns) {
  const std::vector<TimeSplit>& kept = history.kept;
  if (kept.empty() || time_ns >= history.last.time_ns) return history.last;
  const auto later = std::ranges::upper_bound(kept, time_ns, {}, &TimeSplit::time_ns);
  if (later == kept.begin()) return kept.front();
  const TimeSplit& before = later[-1];
  const TimeSplit& after = later != kept.end() ? *later : history.last;
  const auto interpolate = [&](int64_t TimeSplit::*sum) {
    return before.*sum +
           scaled(after.*sum - before.*sum, time_ns - before.time_ns, after.time_ns - before.time_ns);
  };
  return {time_ns, interpolate(&TimeSplit::communication_ns), interpolate(&TimeSplit::no_core_ns)};
}

// Drops each point whose neighbours are close together. Those at either end hold the window's edges.
void thin(SplitHistory& history) {
  constexpr size_t kEdge = 5;
  std::vector<TimeSplit>& kept = history.kept;
  const int64_t span_ns = std::min(kept.back().time_ns - kept[kEdge].time_ns, INT64_MAX / 4);
  history.spacing_ns = std::min(std::max<int64_t>(history.spacing_ns * 2, 1000), span_ns + 1);
  size_t count = kEdge;
  for (size_t i = kEdge; i < kept.size(); ++i) {
    if (i + kEdge >= kept.size() || kept[i + 1].time_ns - kept[count - 1].time_ns > history.spacing_ns) {
      kept[count++] = kept[i];
    }
  }
  kept.resize(count);
}

}  // namespace

void SplitHistory::keep(const TimeSplit& now) {
  if (kept.empty()) {
    kept.push_back({now.time_ns - now.communication_ns});
  } else if (last.time_ns > kept.back().time_ns) {
    kept.push_back(last);
  }
  const TimeSplit before = kept.back();
  const int64_t start_ns = now.time_ns - (now.communication_ns - before.communication_ns);
  if (start_ns > before.time_ns && start_ns < now.time_ns) {
    kept.push_back({start_ns, before.communication_ns, now.no_core_ns});
  }
  if (now.time_ns > kept.back().time_ns) kept.push_back(now);
  if (kept.size() > most_kept) {
    while (kept.size() > most_kept - most_kept / 4) thin(*this);
  }
  next_ns = now.time_ns >= window.end_ns ? INT64_MAX : window.clamp(now.time_ns + spacing_ns);
}

TimeSplit SplitHistory::between(const trace::Window& part) const {
  const TimeSplit from = split_at(*this, part.start_ns);
  const TimeSplit to = split_at(*this, part.end_ns);
  return {to.time_ns - from.time_ns, to.communication_ns - from.communication_ns,
          to.no_core_ns - from.no_core_ns};
}

SplitHistory start_history(size_t ranks, const trace::Window& window) {
  constexpr size_t kMostInJob = size_t{1} << 17U;
  return {.most_kept = std::clamp<size_t>(kMostInJob / ranks, 120, 16'000), .window = window};
}

}  // namespace strait::analysis
