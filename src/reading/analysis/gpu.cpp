#include "reading/analysis/gpu.h"

#include <algorithm>

#include "reading/analysis/consumer.h"

namespace strait::analysis {
namespace {

void add_work(GpuUse& gpu, const trace::Function& function, uint64_t count, int64_t time_ns) {
  (function.is_kernel() ? gpu.kernels : gpu.copies) += count;
  (function.is_kernel() ? gpu.kernel_ns : gpu.copy_ns) += time_ns;
}

void add_use(GpuUse& gpu, const GpuUse& use) {
  gpu.kernels += use.kernels;
  gpu.copies += use.copies;
  gpu.kernel_ns += use.kernel_ns;
  gpu.copy_ns += use.copy_ns;
  gpu.busy_ns += use.busy_ns;
}

class GpuSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is_span && (function.counter || function.runs_on_gpu());
  }

  void add(const trace::Call& span) override {
    const trace::Function& function = *span.function;
    if (function.counter) {
      const double value = sample_value(span);
      samples_.emplace(span.thread, Readings{&function, 1, value, value, value, value, span.end_ns});
      if (samples_.size() == kMostSamples) add_samples();
    } else if (const int64_t index = span.get(format::FieldKind::kGpu); index >= 0) {
      Device& device = devices_[index];
      add_work(device.use, function, 1, span.time_ns());
      device.busy.add(span.start_ns, span.end_ns);
    }
  }

  void finish(const Ending& ending) override {
    add_samples();
    for (auto& [index, device] : devices_) device.use.busy_ns = std::exchange(device.busy, {}).total_ns();
    for (const format::TotalsCell& cell : ending.totals) {
      if (cell.kind != format::TotalsKind::kCalls && cell.kind != format::TotalsKind::kNestedCalls) continue;
      const trace::Function* function = process_.function(cell.event_type, cell.subject);
      if (function == nullptr || !function->runs_on_gpu()) continue;
      add_work(totalled_, *function, cell.count, process_.timebase.duration_ns(cell.ticks));
    }
    // Totals cannot show overlap.
    totalled_.busy_ns = totalled_.kernel_ns + totalled_.copy_ns;
  }

  void merge(const Results& results) override {
    GpuProfile& profile = results.rank.gpu;
    for (const auto& [index, description] : process_.gpus) profile.gpus[index].description = description;
    for (const auto& [index, device] : devices_) add_use(profile.gpus[index], device.use);
    if (totalled_.kernels + totalled_.copies != 0) {
      const bool one_gpu = process_.gpus.size() == 1 && devices_.size() <= 1;
      add_use(profile.gpus[one_gpu ? process_.gpus.begin()->first : kUnknownGpu], totalled_);
    }
    for (const auto& [track, readings] : counters_) profile.counters[track] += readings;
  }

  [[nodiscard]] size_t entries() const override {
    size_t intervals = 0;
    for (const auto& [index, device] : devices_) intervals += device.busy.size();
    return intervals / 6 + samples_.size();
  }

 private:
  struct Device {
    GpuUse use;
    Coverage busy;
  };

  static constexpr size_t kMostSamples = 4096;

  // A sum of doubles depends on their order. This one is by thread, however the threads' records interleave.
  void add_samples() {
    for (const auto& [thread, sample] : samples_) counters_[sample.counter->name] += sample;
    samples_.clear();
  }

  std::map<int64_t, Device> devices_;
  std::multimap<uint32_t, Readings> samples_;  // by thread
  std::map<trace::StringId, Readings> counters_;
  GpuUse totalled_;  // the work past a size cap, which does not say where it ran
};

}  // namespace

void Coverage::add(int64_t start_ns, int64_t end_ns) {
  constexpr size_t kMostIntervals = size_t{1} << 18U;
  if (intervals_.size() == kMostIntervals) settle(kMostIntervals / 2);
  // A long kernel is recorded after all that ran beside it. It covers what was settled since its start, of
  // which only the sum at each checkpoint is known, so the gaps before the first of those are missed.
  if (start_ns < settled_until_ns_ && end_ns >= settled_until_ns_) [[unlikely]] {
    cover_settled_since(start_ns);
  }
  if (end_ns <= settled_until_ns_) return;
  if (!intervals_.empty() && start_ns <= intervals_.back().second) {
    auto& [last_start_ns, last_end_ns] = intervals_.back();
    if (start_ns >= last_start_ns) {
      last_end_ns = std::max(last_end_ns, end_ns);
      return;
    }
    are_apart_ = false;
  }
  intervals_.emplace_back(std::max(start_ns, settled_until_ns_), end_ns);
}

void Coverage::cover_settled_since(int64_t start_ns) {
  const auto first = std::partition_point(checkpoints_.begin(), checkpoints_.end(),
                                          [&](const Checkpoint& point) { return point.at_ns < start_ns; });
  if (first == checkpoints_.end()) return;
  Checkpoint point = *first;
  // Before the first checkpoint nothing ran.
  if (first == checkpoints_.begin()) point.at_ns = start_ns;
  settled_ns_ = point.covered_ns + settled_until_ns_ - point.at_ns;
  checkpoints_.erase(first, checkpoints_.end());
  checkpoints_.push_back(point);
}

void Coverage::merge_overlaps() {
  if (!std::is_sorted(intervals_.begin(), intervals_.end())) {
    std::stable_sort(intervals_.begin(), intervals_.end());
  }
  size_t merged = 0;
  for (const auto& next : intervals_) {
    if (merged != 0 && next.first <= intervals_[merged - 1].second) {
      intervals_[merged - 1].second = std::max(intervals_[merged - 1].second, next.second);
    } else {
      intervals_[merged++] = next;
    }
  }
  intervals_.resize(merged);
}

void Coverage::settle(size_t kept) {
  constexpr ptrdiff_t kCheckpointStep = 1024;
  if (!std::exchange(are_apart_, true)) merge_overlaps();
  const auto end = intervals_.end() - static_cast<ptrdiff_t>(std::min(kept, intervals_.size()));
  for (auto interval = intervals_.begin(); interval != end; ++interval) {
    if ((interval - intervals_.begin()) % kCheckpointStep == 0) {
      checkpoints_.push_back({interval->first, settled_ns_});
    }
    settled_ns_ += interval->second - interval->first;
    settled_until_ns_ = interval->second;
  }
  intervals_.erase(intervals_.begin(), end);
}

int64_t Coverage::total_ns() {
  settle(0);
  return settled_ns_;
}

Readings& Readings::operator+=(const Readings& other) {
  if (samples == 0) return *this = other;
  samples += other.samples;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  if (other.last_ns >= last_ns) last = other.last;
  last_ns = std::max(last_ns, other.last_ns);
  return *this;
}

double sample_value(const trace::Call& sample) {
  const auto& counter = sample.function->counter;
  return static_cast<double>(sample.get(format::FieldKind::kSample)) /
         static_cast<double>(counter ? counter->divisor : 1);
}

std::unique_ptr<Consumer> sum_gpu_work(Pass& pass) { return std::make_unique<GpuSums>(pass); }

}  // namespace strait::analysis
