// What is known of a member's NCCL or RCCL operations once its log has been read.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "reading/analysis/endpoints/gpu_operation.h"

namespace strait::analysis::waits {

using endpoints::GpuChannel;
using endpoints::GpuOperation;

struct KernelTimes {
  uint64_t count = 0;
  int64_t time_ns = 0;
};

// The large operations of one size on one channel, each of which had its kernels to itself.
struct Transfers {
  GpuOperation quickest;
  uint64_t count = 0;
  int64_t exposed_ns = 0;
};

struct ChannelEnd {
  GpuOperation latest;
  int64_t completed = 0;  // a number, or -1 if kernels do not say
};

struct UnfinishedLaunch {
  endpoints::CallSite call;
  int64_t time_ns = 0;
};

struct GpuSummary {
  int64_t gpu = -1;  // of its latest operation
  uint64_t matched = 0;
  uint64_t unmatched = 0;
  int64_t compute_ns = 0;
  std::map<uint32_t, int32_t> partners;     // how many others its operations have, by their launch's site
  std::map<uint64_t, KernelTimes> kernels;  // the costliest, by a hash of the name and the grid
  std::map<std::pair<uint64_t, uint64_t>, Transfers> transfers;  // by GpuChannel::identity and bytes
  std::map<int32_t, endpoints::GpuArguments> arguments;          // by Endpoint::peer

  // The rest only if some member did not finish.
  std::map<GpuChannel, ChannelEnd> channels;
  // The oldest batch that did not end. CUPTI says nothing of what was launched after it.
  std::vector<GpuOperation> pending;
  int64_t waiting_since_ns = 0;  // for that batch
  std::optional<UnfinishedLaunch> unfinished_launch;
  bool is_whole = true;  // no operation is missing from `channels`
};

}  // namespace strait::analysis::waits
