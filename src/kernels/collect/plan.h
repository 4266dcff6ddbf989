// Which counters to collect, worked out from the formulas that are to be computed from them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernels/workload.h"

namespace strait::counters {

// `blocks` are ids as in a Question, and none means all. The rules' counters are among those of block 30.
// Both throw UsageError for an unknown id.

// CUPTI's names. It packs them into passes itself. The metrics that need the kernel's code patched, a slow
// pass of their own, are left out unless `blocks` names them. So are the throughputs that take a third of
// all passes, unless it names block 2.
std::vector<std::string> plan_nvidia(const std::vector<std::string>& blocks);

struct AmdRequest {
  std::vector<std::string> blocks;
  bool with_rules = false;        // even without block 30
  std::set<std::string> offered;  // rocprofv3's names; empty if they are not known
};

// rocprofv3's names, for each run of the program. There are no more passes than the busiest hardware block
// needs. Within that, the counters of a ratio or a difference share a pass, those of the smallest first.
std::vector<std::vector<std::string>> plan_amd(const Workload& gpu, const AmdRequest& request);

}  // namespace strait::counters
