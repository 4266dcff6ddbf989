// Shares the gaps in a process's GPU work among what the launching threads did meanwhile.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "reading/analysis/habits/activities.h"
#include "reading/analysis/habits/gpu_gaps.h"
#include "reading/analysis/habits/sampled_sites.h"

namespace strait::analysis {

class IdleGpu {
 public:
  // Not without kernels, nor when some may have been lost.
  static bool can_tell(const trace::Process& process);

  IdleGpu(const trace::Recording& recording, const trace::Process& process, Activities& activities);

  // In the order of a ProcessReader. `is_charged`: another finding has the call's time.
  void add(const trace::Call& call, bool is_charged);
  // A thread that had no core did not leave the GPU idle by its own doing.
  void excuse(const trace::Call& no_core);
  void finish(std::vector<Habit>& habits);

 private:
  struct Place {
    trace::StringId function = trace::kEmptyWord;
    uint32_t site = 0;
  };
  struct Thread {
    uint32_t tid = 0;
    std::deque<std::pair<int64_t, int64_t>> gaps;  // what is left of them
    int64_t no_core_ns = 0;                        // since its last call
    Place last;                                    // the latest call that has a site
  };

  void take_gaps(int64_t until_ns);
  // Puts the thread's gaps until then down to the call, or with none to the program's own code.
  void charge(Thread& thread, int64_t until_ns, const trace::Call* call, bool is_charged = false);

  const trace::Process& process_;
  Activities& activities_;
  GpuGaps gaps_;
  uint64_t idle_gaps_ = 0;
  SampledSites samples_;
  std::unordered_map<uint32_t, uint32_t> indexes_;  // by tid
  uint32_t main_index_ = 0;
  std::unordered_map<uint32_t, Thread> threads_;    // by index
  std::vector<std::pair<int64_t, Place>> batches_;  // a ring of the latest
  std::unordered_map<uint64_t, Habit> on_host_;
  std::unordered_map<uint64_t, Habit> in_kernels_;
};

}  // namespace strait::analysis
