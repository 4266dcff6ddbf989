// The part of a RankReader that reads NCCL and RCCL. A rank arrives when its kernel starts, and waits from
// when its GPU has nothing else to compute.
#pragma once

#include <unordered_map>

#include "reading/analysis/endpoints/gpu_stream.h"
#include "reading/analysis/waits/rank_reader.h"

namespace strait::analysis::waits {

// It must stay where it was made.
class GpuReader {
 public:
  GpuReader(const Job& job, int32_t member, Purpose purpose);

  // Takes every call. Both append to the batch, and add the GPU's time to the summary.
  void add(const trace::Call& call, int64_t gap_ns, RankSummary& summary, Batch& batch);
  void finish(RankSummary& summary, Batch& batch);
  // A call between ranks that the summary already has, and that may overlap the GPU's time.
  void add_host_call(int64_t start_ns, int64_t end_ns);

  [[nodiscard]] int64_t reached_ns() const { return stream_.reached_ns(); }

 private:
  void take(const GpuOperation& operation);
  void add_arrival(const GpuOperation& operation, Endpoint arrival);
  void add_hold_up(int64_t start_ns, int64_t end_ns);
  void add_communication(const GpuOperation& operation);
  void add_transfer(const GpuOperation& operation);
  void note_progress(const GpuOperation& operation);

  const Job& job_;
  const int32_t member_;
  const Purpose purpose_;
  endpoints::GpuStream stream_;
  Batch* batch_ = nullptr;
  GpuSummary summary_;
  RankSummary* whole_ = nullptr;
  endpoints::RecentWork host_calls_;
  size_t kept_host_calls_ = 0;
  bool has_new_host_calls_ = false;
  std::unordered_map<uint64_t, KernelTimes> kernels_;
  std::map<CallSite, int64_t> longest_ns_;
  int64_t start_ns_ = INT64_MAX;
  int64_t end_ns_ = 0;
};

}  // namespace strait::analysis::waits
