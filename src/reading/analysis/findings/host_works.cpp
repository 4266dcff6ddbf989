#include "reading/analysis/findings/host_works.h"

#include <algorithm>
#include <bit>

namespace strait::analysis {
namespace {

constexpr size_t kMostWorks = size_t{1} << 13U;
constexpr size_t kMostStretches = size_t{1} << 15U;
constexpr size_t kMostSamples = size_t{1} << 15U;
constexpr size_t kMostStacks = 4096;  // of one work
// A sample is logged within this time.
constexpr int64_t kLoggedWithinNs = 2'500'000'000;

// Each is four times as long as the one before, and the first ends at 131 us.
unsigned class_of(int64_t time_ns) {
  return static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(time_ns) >> 16U)) / 2;
}

}  // namespace

uint32_t HostWorks::number_of(const Calls& calls, int64_t time_ns) {
  std::pair key(calls, class_of(time_ns));
  // Beyond the limit only samples tell stretches apart.
  if (works_.size() >= kMostWorks && !numbers_.contains(key)) key.first = {calls[0]};
  const auto [entry, is_new] = numbers_.try_emplace(key, works_.size());
  if (is_new) works_.push_back({key.first});
  Work& work = works_[entry->second];
  work.longest_ns = std::max(work.longest_ns, time_ns);
  return entry->second;
}

void HostWorks::count(const Sample& sample, const Stretch& stretch) {
  if (sample.tid != stretch.tid && sample.tid != main_tid_) return;
  const bool is_seen_there = sample.end_ns > stretch.start_ns && sample.end_ns <= stretch.end_ns;
  const int64_t time_ns =
      sample.is_asleep ? std::min(sample.end_ns, stretch.end_ns) - std::max(sample.start_ns, stretch.start_ns)
                       : (is_seen_there ? sample.end_ns - sample.start_ns : 0);
  std::map<Sighted, int64_t>& samples_ns = works_[stretch.work].samples_ns;
  const Sighted sighted{sample.stack, sample.is_asleep, sample.tid == main_tid_};
  if (time_ns > 0 && (samples_ns.size() < kMostStacks || samples_ns.contains(sighted))) {
    samples_ns[sighted] += time_ns;
  }
}

void HostWorks::await_samples(uint32_t work, int64_t start_ns, int64_t end_ns, uint32_t tid) {
  while (!samples_.empty() && samples_.front().end_ns <= start_ns) samples_.pop_front();
  while (!stretches_.empty() &&
         (stretches_.size() == kMostStretches || stretches_.front().end_ns < start_ns - kLoggedWithinNs)) {
    stretches_.pop_front();
  }
  stretches_.push_back({start_ns, end_ns, work, tid});
  for (const Sample& sample : samples_) count(sample, stretches_.back());
  std::erase_if(samples_, [&](const Sample& sample) { return sample.end_ns <= end_ns; });
}

void HostWorks::add(const Sample& sample) {
  auto stretch = std::ranges::lower_bound(stretches_, sample.start_ns, {}, &Stretch::end_ns);
  for (; stretch != stretches_.end() && stretch->start_ns < sample.end_ns; ++stretch) count(sample, *stretch);
  if (samples_.size() == kMostSamples) samples_.pop_front();
  samples_.push_back(sample);
}

}  // namespace strait::analysis
