// Works out what the GPUs of an unfinished job wait for. A rank waits in its oldest operation that has not
// ended, for the members that have not called it, and for those whose GPUs are still at an older one.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "reading/analysis/finding.h"
#include "reading/analysis/waits/job_end.h"
#include "reading/analysis/waits/sweep.h"

namespace strait::analysis::waits {

// One operation, or the making of a communicator. All ranks are the job's.
struct GpuWait {
  CallSite call;  // of the first that waits
  std::set<int64_t> waiting;
  std::set<int64_t> awaited;
  std::set<int64_t> absent;  // those of `awaited` that never called it
  int64_t waited_ns = 0;
  bool is_unusual = false;
};

struct GpuHang {
  std::vector<GpuWait> waits;
  // The causes that need no search: a mismatch, a GPU that is stuck, a transfer that does not end.
  std::vector<std::string> lines;
  std::set<int64_t> culprits;
  bool has_short_waits = false;  // as any job has that is stopped while it runs
};

GpuHang find_gpu_hang(const Evidence& evidence, const Job& job, const SweepResult& result, const JobEnd& end);

// "ncclAllReduce at train.py:31 (step)"
std::string describe_call(const Evidence& evidence, CallSite call);

}  // namespace strait::analysis::waits
