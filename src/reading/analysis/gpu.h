// What a process's GPUs did, and what its counters read.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "reading/analysis/gpu_idleness.h"
#include "reading/trace/call.h"

namespace strait::analysis {

// The length of the union of intervals that come nearly in order, in very little memory.
class Coverage {
 public:
  void add(int64_t start_ns, int64_t end_ns);
  [[nodiscard]] int64_t total_ns();
  [[nodiscard]] size_t size() const { return intervals_.size(); }

 private:
  struct Checkpoint {
    int64_t at_ns;
    int64_t covered_ns;  // until then
  };

  void cover_settled_since(int64_t start_ns);
  void merge_overlaps();
  // Adds up all but the latest `kept`.
  void settle(size_t kept);

  std::vector<std::pair<int64_t, int64_t>> intervals_;
  bool are_apart_ = true;  // and in order, as the kernels of one stream are
  std::vector<Checkpoint> checkpoints_;
  int64_t settled_ns_ = 0;
  int64_t settled_until_ns_ = INT64_MIN;
};

struct GpuUse {
  trace::Gpu description;
  uint64_t kernels = 0;
  uint64_t copies = 0;  // fills included
  int64_t kernel_ns = 0;
  int64_t copy_ns = 0;
  int64_t busy_ns = 0;  // with anything running, so overlap counts once
};

// In the counter's unit.
struct Readings {
  const trace::Function* counter = nullptr;
  uint64_t samples = 0;
  double sum = 0;
  double min = 0;
  double max = 0;
  double last = 0;
  int64_t last_ns = 0;

  Readings& operator+=(const Readings& other);
  [[nodiscard]] double mean() const { return sum / static_cast<double>(samples); }
};

// Stands for the GPU of work that is known only by its totals, in a process that has several.
inline constexpr int64_t kUnknownGpu = -1;

// Where work was launched. A thread that helps the main one may have none of the user's frames itself.
struct LaunchSite {
  uint32_t site = 0;
  uint32_t main_site = 0;  // of the main thread's latest launch, if this is another thread's

  auto operator<=>(const LaunchSite&) const = default;
};

// Kernels and copies.
struct Launched {
  uint64_t count = 0;
  int64_t time_ns = 0;
  uint64_t pageable_bytes = 0;  // in copies that are large enough to hold the host up

  Launched& operator+=(const Launched& other) {
    count += other.count;
    time_ns += other.time_ns;
    pageable_bytes += other.pageable_bytes;
    return *this;
  }
};

// Of a span on a GPU. It is 0 for all but a large copy from or to pageable memory.
inline uint64_t pageable_bytes(const trace::Call& span) {
  constexpr uint64_t kBufferedBytes = 64 << 10U;  // the driver sets these aside, and returns
  if (!span.function->is(format::kSynchronous)) return 0;
  const format::Volume volume = span.volume();
  return volume.sent + volume.received > kBufferedBytes ? volume.sent + volume.received : 0;
}

struct GpuProfile {
  std::map<int64_t, GpuUse> gpus;                // by their index on the node
  std::map<trace::StringId, Readings> counters;  // by track
  std::map<LaunchSite, Launched> launched;
  std::map<uint32_t, GpuIdleness> idleness;  // by index into Recording::processes; only with findings
};

// A sample's value, in its counter's unit.
double sample_value(const trace::Call& sample);

}  // namespace strait::analysis
