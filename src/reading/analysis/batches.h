// Shares the GPU time of each batch among its calls. See format::FieldKind::kBatch.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "reading/analysis/collectives.h"
#include "reading/analysis/gpu.h"

namespace strait::analysis {

// Calls of one batch that add to the same sums.
struct Claim {
  CollectiveSums* sums;
  int64_t gpu;
  bool is_point_to_point = false;
  uint64_t count = 1;
  uint64_t payload_bytes = 0;
  double bus_bytes = 0;
  // Copies alone are the calls' work only if they move this much. Less is the library setting itself up.
  uint64_t least_copied_bytes = 0;
};

// Calls and work come in any order. Only the latest batches are held, and what comes too late stays untied.
class Batches {
 public:
  void add_call(int64_t batch, const Claim& claim);
  void add_work(int64_t batch, const trace::Call& span);
  void settle_all();

 private:
  struct Work {
    Coverage time;
    bool has_kernel = false;
    uint64_t copied_bytes = 0;
  };
  struct Batch {
    std::vector<Claim> claims;
    std::map<int64_t, Work> work;  // by GPU
  };

  Batch* find(int64_t batch);
  void settle_oldest();

  std::map<int64_t, Batch> open_;
  int64_t last_settled_ = 0;
};

}  // namespace strait::analysis
