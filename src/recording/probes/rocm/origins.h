// The SDK reports GPU work with neither its stream nor its graph, and under the id of the innermost traced
// call, which is HSA's when HSA is traced. But it asks the launching thread for a word to put in the record.
#pragma once

#include <cstdint>

#include "recording/probes/rocm/sdk_abi.h"

namespace strait::rocm {

struct Origin {
  uint64_t correlation;
  int64_t stream;
  int64_t graph;
};

// A call's id as the recording has it.
uint64_t short_correlation(uint64_t internal);

// Around a call that may launch work. False for one inside another, which the outer one stands for.
// `graph` is a handle, or 0.
bool begin_launch(uint64_t correlation, uint64_t graph);
void end_launch(uint64_t correlation);

// Does nothing on an SDK without the service.
void track_origins();

// The queue stands in for a stream that is unknown.
Origin origin_of(const sdk::Work& work, uint64_t queue);

}  // namespace strait::rocm
