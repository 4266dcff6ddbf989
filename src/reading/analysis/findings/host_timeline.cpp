#include "reading/analysis/findings/host_timeline.h"

namespace strait::analysis {
namespace {

// Each block holds this many stretches more than the one before, so the blocks grow as the root of the calls.
constexpr size_t kBlockStep = 16;

}  // namespace

void HostTimeline::excuse(int64_t time_ns) {
  if (excuses_.empty() || excuses_.back().end_ns != INT64_MAX) excuses_.push_back({end_ns_, INT64_MAX, 0});
  excuses_.back().left_ns += time_ns;
}

[[gnu::always_inline]] inline int64_t HostTimeline::idle_ns_until(int64_t until_ns, std::deque<Gap>& gaps) {
  charged_until_ns_ = until_ns;
  int64_t idle_ns = 0;
  while (!gaps.empty() && gaps.front().start_ns < until_ns) {
    Gap& gap = gaps.front();
    const int64_t end_ns = std::min(gap.end_ns, until_ns);
    idle_ns += end_ns - gap.start_ns;
    gap.start_ns = end_ns;
    if (gap.end_ns > end_ns) break;
    gaps.pop_front();
  }
  while (!excuses_.empty() && excuses_.front().end_ns < until_ns) excuses_.pop_front();
  if (!excuses_.empty() && excuses_.front().start_ns < until_ns) {
    const int64_t excused_ns = std::min(idle_ns, excuses_.front().left_ns);
    idle_ns -= excused_ns;
    excuses_.front().left_ns -= excused_ns;
  }
  return idle_ns;
}

void HostTimeline::charge(int64_t known_ns, IdleLedger& ledger) {
  for (; !blocks_.empty(); blocks_.pop_front()) {
    const Block& block = blocks_.front();
    while (!gaps_.empty() && gaps_.front().end_ns < block.end_ns) gaps_.pop_front();
    if (block.end_ns > known_ns) return;
    if (gaps_.empty()) continue;
    if (gaps_.front().start_ns <= block.start_ns) {
      for (const auto& [doing, time_ns] : block.times_ns) {
        ledger.add_sum(doing, block.start_ns, block.end_ns, time_ns);
      }
    }
    gaps_.front().start_ns = std::max(gaps_.front().start_ns, block.end_ns);
  }
  // Only whole stretches, since what a call means depends on the GPU throughout it.
  for (; !stretches_.empty() && stretches_.front().end_ns <= known_ns; stretches_.pop_front()) {
    const auto [end_ns, doing] = stretches_.front();
    const int64_t start_ns = charged_until_ns_;
    ledger.add(doing, start_ns, end_ns, std::min(idle_ns_until(end_ns, gaps_), end_ns - start_ns));
  }
}

void HostTimeline::fold(int64_t known_ns, int64_t until_ns, IdleLedger& ledger) {
  // The first block starts where a gap may.
  if (!stretches_.empty() && stretches_.front().end_ns <= until_ns && charged_until_ns_ < known_ns) {
    stretches_.push_front({known_ns, stretches_.front().doing});
    charge(known_ns, ledger);
  }
  std::deque<Gap> endless{{charged_until_ns_, INT64_MAX}};
  for (; !stretches_.empty() && stretches_.front().end_ns <= until_ns; stretches_.pop_front()) {
    if (blocks_.empty() || blocks_.back().stretches >= kBlockStep * blocks_.size()) {
      blocks_.push_back({charged_until_ns_, charged_until_ns_});
    }
    Block& block = blocks_.back();
    const int64_t idle_ns = idle_ns_until(stretches_.front().end_ns, endless);
    if (idle_ns != 0) block.times_ns[stretches_.front().doing] += idle_ns;
    block.end_ns = charged_until_ns_;
    ++block.stretches;
  }
}

}  // namespace strait::analysis
