#include "reading/analysis/habits/gpu_gaps.h"

#include <algorithm>

namespace strait::analysis {
namespace {

using format::FieldKind;

// Work is put in order among this many records. What comes later than that counts from where it is met.
constexpr size_t kWindow = size_t{1} << 16U;
// A GPU takes about this long to start work that is already queued.
constexpr int64_t kShortestGapNs = 3'000;

}  // namespace

const GpuGap* GpuGaps::next_before(int64_t time_ns) {
  while (taken_ == gaps_.size() && !is_read_) read_more();
  return taken_ != gaps_.size() && gaps_[taken_].start_ns < time_ns ? &gaps_[taken_++] : nullptr;
}

void GpuGaps::read_more() {
  gaps_.clear();
  taken_ = 0;
  while (work_.size() < 2 * kWindow) {
    const trace::Call* span = reader_.next();
    is_read_ = span == nullptr;
    if (is_read_) break;
    const trace::Function& function = *span->function;
    if (!function.runs_on_gpu()) continue;
    // The kernels of a graph have no batch.
    const std::string& name = recording_.strings[function.name];
    const int64_t batch = span->get(FieldKind::kBatch);
    const bool communicates =
        function.is_kernel() && (batch != 0 || name.starts_with("nccl") || name.starts_with("rccl"));
    if (function.is_kernel() && !communicates) {
      first_kernel_ns_ = std::min(first_kernel_ns_, span->start_ns);
      last_kernel_ns_ = std::max(last_kernel_ns_, span->start_ns);
    }
    work_.push_back({span->start_ns, span->end_ns, communicates ? &function : nullptr, batch,
                     static_cast<uint32_t>(span->get(FieldKind::kLaunchThread))});
  }
  const auto is_earlier = [](const GpuGap& a, const GpuGap& b) { return a.start_ns < b.start_ns; };
  if (!std::is_sorted(work_.begin(), work_.end(), is_earlier)) {
    std::stable_sort(work_.begin(), work_.end(), is_earlier);
  }
  const auto end = is_read_ ? work_.end() : work_.begin() + kWindow;
  std::for_each(work_.begin(), end, [&](const GpuGap& work) { pass(work); });
  work_.erase(work_.begin(), end);
}

void GpuGaps::pass(const GpuGap& work) {
  // Past a gap in the log, work may have run unrecorded.
  if (work.start_ns > first_kernel_ns_ && work.start_ns <= std::min(last_kernel_ns_, process_.gap_ns)) {
    GpuGap exposed = communicating_;
    exposed.start_ns = std::max(passed_ns_, busy_until_ns_);
    exposed.end_ns = std::min(exposed.end_ns, work.start_ns);
    if (exposed.end_ns > exposed.start_ns) gaps_.push_back(exposed);
    const int64_t idle_ns = std::max(exposed.start_ns, communicating_.end_ns);
    if (work.start_ns - idle_ns > kShortestGapNs) {
      gaps_.push_back({idle_ns, work.start_ns, nullptr, 0, work.tid});
    }
  }
  passed_ns_ = std::max(passed_ns_, work.start_ns);
  if (work.communication == nullptr) {
    busy_ns_ += std::max<int64_t>(work.end_ns - std::max(busy_until_ns_, work.start_ns), 0);
    busy_until_ns_ = std::max(busy_until_ns_, work.end_ns);
  } else if (work.end_ns > communicating_.end_ns) {
    communicating_ = work;
  }
}

}  // namespace strait::analysis
