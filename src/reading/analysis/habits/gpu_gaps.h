// The times between a process's first kernel and its last at which none of its GPUs computes or copies.
#pragma once

#include <vector>

#include "reading/trace/process_reader.h"

namespace strait::analysis {

struct GpuGap {
  int64_t start_ns;
  int64_t end_ns;
  // The communication kernel that runs meanwhile, if any, and its batch.
  const trace::Function* communication;
  int64_t batch;
  uint32_t tid;  // the thread that launched the work that ends an empty gap
};

// Work is logged long after it ran, so this has a reader of its own.
class GpuGaps {
 public:
  GpuGaps(const trace::Recording& recording, const trace::Process& process)
      : recording_(recording), process_(process), reader_(process) {}

  // Null when no more gaps start before then. They come in order, each valid until the next is asked for.
  const GpuGap* next_before(int64_t time_ns);
  // Without communication. It is whole once all gaps have been taken.
  [[nodiscard]] int64_t busy_ns() const { return busy_ns_; }

 private:
  void read_more();
  void pass(const GpuGap& work);

  const trace::Recording& recording_;
  const trace::Process& process_;
  trace::ProcessReader reader_;
  bool is_read_ = false;
  std::vector<GpuGap> work_;  // not yet passed; each with the fields that it gives to a gap
  std::vector<GpuGap> gaps_;
  size_t taken_ = 0;

  int64_t first_kernel_ns_ = INT64_MAX;
  int64_t last_kernel_ns_ = 0;
  int64_t passed_ns_ = 0;
  int64_t busy_until_ns_ = 0;
  GpuGap communicating_{};
  int64_t busy_ns_ = 0;
};

}  // namespace strait::analysis
