#include "reading/analysis/waits/wait_queue.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace strait::analysis::waits {
namespace {

using Due = WaitQueue::Due;

// Whether the Blamer would pass over the second, given the first.
bool outranks(const Wait& a, const Wait& b) {
  if (a.kind == Wait::Kind::kLateSender && b.kind == Wait::Kind::kLateReceiver) {
    return a.until_ns >= b.until_ns;
  }
  return a.kind == b.kind && a.until_ns > b.until_ns;
}

// The order is total, so that it does not matter which worker found a wait.
[[gnu::always_inline]] inline bool ends_earlier(const Due& a, const Due& b) {
  if (a.end_ns != b.end_ns) return a.end_ns < b.end_ns;
  const auto key = [](const Wait* w) {
    return std::tie(w->member, w->until_ns, w->kind, w->cause, w->start_ns, w->cause_call, w->call,
                    w->charged, w->cause_since_ns, w->since_ns, w->stretch, w->with_everyone);
  };
  return key(a.wait) < key(b.wait);
}

// Deals them into buckets by time first, which leaves little to compare. Thousands leave a collective at
// nearly the same time, so a full bucket is dealt again.
void sort_due(std::span<Due> due) {
  constexpr size_t kMostCompared = 16;
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = INT64_MIN;
  for (const Due& next : due) {
    first_ns = std::min(first_ns, next.end_ns);
    last_ns = std::max(last_ns, next.end_ns);
  }
  if (due.size() <= kMostCompared || first_ns == last_ns) {
    return std::sort(due.begin(), due.end(), [](const Due& a, const Due& b) { return ends_earlier(a, b); });
  }
  const auto shift = std::bit_width(static_cast<uint64_t>(last_ns - first_ns) / due.size());
  const auto bucket = [&](const Due& next) { return static_cast<uint64_t>(next.end_ns - first_ns) >> shift; };
  std::vector<uint32_t> ends(due.size() + 1);
  for (const Due& next : due) ++ends[bucket(next) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (const Due& next : std::vector(due.begin(), due.end())) due[ends[bucket(next)]++] = next;
  uint32_t start = 0;
  for (const uint32_t end : ends) {
    if (end - start > 1) sort_due(due.subspan(start, end - start));
    start = end;
  }
}

}  // namespace

// The rivals of one call are mostly found close together. Dropping the losers here saves sorting them.
void WaitQueue::add(std::span<const Wait> waits) {
  for (const Wait& wait : waits) {
    const uint64_t hash = mix(wait.end_ns, wait.member);
    auto& [check, index] = latest_[hash % kLatestCalls];
    if (std::exchange(check, static_cast<uint32_t>(hash >> 32U)) == hash >> 32U && index < pending_.size()) {
      Wait& rival = pending_[index];
      if (rival.end_ns == wait.end_ns && rival.member == wait.member && rival.start_ns == wait.start_ns) {
        if (outranks(rival, wait)) continue;
        if (outranks(wait, rival)) {
          rival = wait;
          continue;
        }
      }
    }
    index = static_cast<uint32_t>(pending_.size());
    pending_.push_back(wait);
  }
}

std::vector<Due> WaitQueue::due(int64_t ended_ns) const {
  std::vector<Due> due;
  due.reserve(pending_.size());
  for (const Wait& wait : pending_) {
    if (wait.end_ns <= ended_ns) due.push_back({wait.end_ns, &wait});
  }
  sort_due(due);
  return due;
}

void WaitQueue::drop(int64_t ended_ns) {
  std::erase_if(pending_, [&](const Wait& wait) { return wait.end_ns <= ended_ns; });
}

}  // namespace strait::analysis::waits
