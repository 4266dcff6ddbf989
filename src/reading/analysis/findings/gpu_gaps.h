// The times between a process's first kernel and its last at which none of its GPUs computes or copies.
#pragma once

#include <algorithm>
#include <vector>

#include "reading/trace/call.h"

namespace strait::analysis {

struct GpuGap {
  int64_t start_ns;
  int64_t end_ns;
  // The batch and the name of the communication kernel that runs meanwhile, if any.
  int64_t batch;
  trace::StringId communication;
  int64_t launched_ns;  // only of work: see Pass::launched_ns
};

// Work comes in no order, so it is held for a while, and then passed in order of its start. What comes later
// than that counts from where it is met.
class GpuGaps {
 public:
  explicit GpuGaps(const trace::Process& process) : process_(process) {}

  void add(const trace::Call& span, int64_t launched_ns);
  [[nodiscard]] size_t held() const { return work_.size(); }

  // Each appends the gaps that it finds, in order. The second leaves the copies after the latest kernel, and
  // goes one past the time, to end the gap that has begun by then.
  void pass_earliest(size_t count, std::vector<GpuGap>& gaps);
  void pass_until(int64_t time_ns, std::vector<GpuGap>& gaps);

  // No further empty gap starts before this.
  [[nodiscard]] int64_t known_until_ns() const {
    return std::max({passed_ns_, busy_until_ns_, communicating_.end_ns});
  }
  // Of the work that has been passed, without communication.
  [[nodiscard]] int64_t busy_ns() const { return busy_ns_; }

 private:
  void sort();
  void pass(const GpuGap& work, std::vector<GpuGap>& gaps);

  const trace::Process& process_;
  std::vector<GpuGap> work_;  // each with the fields that it gives to a gap
  size_t sorted_ = 0;         // this much of it is in order

  int64_t first_kernel_ns_ = INT64_MAX;
  int64_t last_kernel_ns_ = 0;
  int64_t passed_ns_ = 0;
  int64_t busy_until_ns_ = 0;
  GpuGap communicating_{};
  int64_t busy_ns_ = 0;
};

}  // namespace strait::analysis
