#include "reading/analysis/findings/host_timeline.h"

#include <algorithm>
#include <array>

namespace strait::analysis {
namespace {

constexpr size_t kMostSamples = size_t{1} << 16U;
// Each block holds this many stretches more than the one before, so the blocks grow as the root of the calls.
constexpr size_t kBlockStep = 16;

}  // namespace

void HostTimeline::excuse(int64_t time_ns) {
  if (excuses_.empty() || excuses_.back().end_ns != INT64_MAX) excuses_.push_back({end_ns_, INT64_MAX, 0});
  excuses_.back().left_ns += time_ns;
}

void HostTimeline::add_sample(int64_t at_ns, int64_t weight_ns, uint32_t site) {
  if (samples_.size() == kMostSamples) samples_.pop_front();
  samples_.push_back({at_ns, weight_ns, site});
}

void HostTimeline::count_samples(int64_t start_ns, int64_t end_ns, IdleTimes& times) {
  for (; !samples_.empty() && samples_.front().at_ns < end_ns; samples_.pop_front()) {
    const Sample& sample = samples_.front();
    if (sample.at_ns < start_ns) continue;
    times[Doing{kSampled, sample.site & Doing::kMostWhere}.key()] += sample.weight_ns;
  }
}

[[gnu::always_inline]] inline int64_t HostTimeline::idle_ns_in(const Stretch& stretch, std::deque<Gap>& gaps,
                                                               IdleTimes& times) {
  charged_until_ns_ = std::max(charged_until_ns_, stretch.end_ns);
  int64_t idle_ns = 0;
  while (!gaps.empty() && gaps.front().start_ns < stretch.end_ns) {
    Gap& gap = gaps.front();
    const int64_t end_ns = std::min(gap.end_ns, stretch.end_ns);
    idle_ns += end_ns - gap.start_ns;
    if (stretch.doing.is_own_code) count_samples(gap.start_ns, end_ns, times);
    gap.start_ns = end_ns;
    if (gap.end_ns > end_ns) break;
    gaps.pop_front();
  }
  while (!excuses_.empty() && excuses_.front().end_ns < stretch.end_ns) excuses_.pop_front();
  if (!excuses_.empty() && excuses_.front().start_ns < stretch.end_ns) {
    const int64_t excused_ns = std::min(idle_ns, excuses_.front().left_ns);
    idle_ns -= excused_ns;
    excuses_.front().left_ns -= excused_ns;
  }
  return idle_ns;
}

void HostTimeline::drop_until(int64_t until_ns) {
  charged_until_ns_ = std::max(charged_until_ns_, std::min(until_ns, end_ns_));
  stretches_.erase(stretches_.begin(), std::ranges::upper_bound(stretches_, until_ns, {}, &Stretch::end_ns));
  while (!excuses_.empty() && excuses_.front().end_ns < charged_until_ns_) excuses_.pop_front();
}

void HostTimeline::charge_until(int64_t until_ns, IdleTimes& times) {
  // A loop does a few things in turn, and looking each up would take as long as all the rest.
  std::array<std::pair<uint64_t, int64_t*>, 16> recent{};
  for (; !stretches_.empty(); stretches_.pop_front()) {
    if (gaps_.empty()) return drop_until(until_ns);
    const auto [end_ns, doing] = stretches_.front();
    if (const int64_t idle_ns = idle_ns_in({std::min(end_ns, until_ns), doing}, gaps_, times)) {
      auto& [key, sum_ns] = recent[(doing.what + 5 * doing.where) % recent.size()];
      if (sum_ns == nullptr || key != doing.key()) sum_ns = &times[key = doing.key()];
      *sum_ns += idle_ns;
    }
    if (end_ns > until_ns) break;
  }
}

void HostTimeline::charge(int64_t known_ns, IdleTimes& times) {
  for (; !blocks_.empty(); blocks_.pop_front()) {
    const Block& block = blocks_.front();
    while (!gaps_.empty() && gaps_.front().end_ns < block.end_ns) gaps_.pop_front();
    if (block.end_ns > known_ns) return;
    if (gaps_.empty()) continue;
    if (gaps_.front().start_ns <= block.start_ns) {
      for (const auto& [key, time_ns] : block.times) times[key] += time_ns;
    }
    gaps_.front().start_ns = std::max(gaps_.front().start_ns, block.end_ns);
  }
  charge_until(known_ns, times);
  // Those that fell in no gap are dropped.
  count_samples(INT64_MAX, charged_until_ns_, times);
}

void HostTimeline::fold(int64_t until_ns) {
  std::deque<Gap> endless{{charged_until_ns_, INT64_MAX}};
  for (; !stretches_.empty() && stretches_.front().end_ns <= until_ns; stretches_.pop_front()) {
    if (blocks_.empty() || blocks_.back().stretches >= kBlockStep * blocks_.size()) {
      blocks_.push_back({charged_until_ns_, charged_until_ns_});
    }
    Block& block = blocks_.back();
    const int64_t idle_ns = idle_ns_in(stretches_.front(), endless, block.times);
    if (idle_ns != 0) block.times[stretches_.front().doing.key()] += idle_ns;
    block.end_ns = charged_until_ns_;
    ++block.stretches;
  }
}

}  // namespace strait::analysis
