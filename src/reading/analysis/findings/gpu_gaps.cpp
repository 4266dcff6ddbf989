#include "reading/analysis/findings/gpu_gaps.h"

#include "reading/analysis/gpu.h"

namespace strait::analysis {
namespace {

using format::FieldKind;

// A GPU takes about this long to start work that is already queued.
constexpr int64_t kShortestGapNs = 3'000;
// Work that starts later than this after its launch waited for something else, such as another process.
constexpr int64_t kLongestLatencyNs = 20'000;
// A copy from pageable memory lasts as long as the host takes to stage it. From pinned memory it goes at this
// rate.
constexpr uint64_t kPinnedBytesPerNs = 50;

}  // namespace

[[gnu::flatten]] void GpuGaps::add(const trace::Call& span, int64_t launched_ns) {
  const trace::Function& function = *span.function;
  // The kernels of a graph have no batch.
  const int64_t batch = span.get(FieldKind::kBatch);
  const bool communicates = function.is_kernel() && (batch != 0 || function.is(format::kCommunicates));
  if (function.is_kernel() && !communicates) {
    first_kernel_ns_ = std::min(first_kernel_ns_, span.start_ns);
    last_kernel_ns_ = std::max(last_kernel_ns_, span.start_ns);
  }
  if (sorted_ == work_.size() && (work_.empty() || work_.back().start_ns <= span.start_ns)) ++sorted_;
  int64_t end_ns = span.end_ns;
  if (const uint64_t bytes = pageable_bytes(span)) {
    end_ns = span.start_ns + std::min(span.time_ns(), static_cast<int64_t>(bytes / kPinnedBytesPerNs));
  }
  work_.emplace_back() = {span.start_ns, end_ns, batch, communicates ? function.name : trace::kEmptyWord,
                          launched_ns};
}

void GpuGaps::sort() {
  const auto unsorted = work_.begin() + static_cast<ptrdiff_t>(std::exchange(sorted_, work_.size()));
  std::ranges::stable_sort(unsorted, work_.end(), {}, &GpuGap::start_ns);
  std::ranges::inplace_merge(work_, unsorted, {}, &GpuGap::start_ns);
}

void GpuGaps::pass_earliest(size_t count, std::vector<GpuGap>& gaps) {
  sort();
  for (const GpuGap& work : std::span(work_).first(count)) pass(work, gaps);
  work_.erase(work_.begin(), work_.begin() + static_cast<ptrdiff_t>(count));
  sorted_ = work_.size();
  if (work_.empty()) work_.shrink_to_fit();
}

void GpuGaps::pass_until(int64_t time_ns, std::vector<GpuGap>& gaps) {
  sort();
  const auto count_until = [&](int64_t until_ns) {
    return std::ranges::upper_bound(work_, until_ns, {}, &GpuGap::start_ns) - work_.begin();
  };
  pass_earliest(std::min(count_until(time_ns) + 1, count_until(last_kernel_ns_)), gaps);
}

[[gnu::flatten]] void GpuGaps::pass(const GpuGap& work, std::vector<GpuGap>& gaps) {
  // Past a gap in the log, work may have run unrecorded.
  if (work.start_ns > first_kernel_ns_ && work.start_ns <= std::min(last_kernel_ns_, process_.gap_ns)) {
    GpuGap exposed = communicating_;
    exposed.start_ns = std::max(passed_ns_, busy_until_ns_);
    exposed.end_ns = std::min(exposed.end_ns, work.start_ns);
    if (exposed.end_ns > exposed.start_ns) gaps.push_back(exposed);
    const int64_t end_ns = std::min(work.start_ns - kLongestLatencyNs, work.launched_ns) + kLongestLatencyNs;
    if (end_ns - known_until_ns() > kShortestGapNs) {
      gaps.emplace_back() = {known_until_ns(), end_ns, 0, trace::kEmptyWord};
    }
  }
  passed_ns_ = std::max(passed_ns_, work.start_ns);
  if (work.communication == trace::kEmptyWord) {
    busy_ns_ += std::max<int64_t>(work.end_ns - std::max(busy_until_ns_, work.start_ns), 0);
    busy_until_ns_ = std::max(busy_until_ns_, work.end_ns);
  } else if (work.end_ns > communicating_.end_ns) {
    communicating_ = work;
  }
}

}  // namespace strait::analysis
