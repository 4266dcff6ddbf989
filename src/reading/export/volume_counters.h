// The running totals of the bytes that a process has sent and received: in each layer, and for each GPU where
// the calls name one.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "reading/trace/call.h"

namespace strait::exports {

class VolumeCounters {
 public:
  struct Counter {
    trace::StringId layer;
    int64_t gpu;
    std::string name;  // "MPI Comm Send", "RCCL Comm Recv GPU 2"
    uint64_t bytes = 0;
  };

  explicit VolumeCounters(const trace::Recording& recording) : recording_(recording) {}

  // Calls changed(index, counter, bytes) for each counter that the call moves. Indexes count from 0.
  template <class Changed>
  void add(const trace::Call& call, Changed changed) {
    std::array<int64_t, 2> moved{};
    call.for_each_transfer([&](const trace::Event& event) {
      moved[0] += event.get(format::FieldKind::kBytesSent);
      moved[1] += event.get(format::FieldKind::kBytesReceived);
    });
    for (const size_t direction : {0U, 1U}) {
      if (moved[direction] == 0) continue;
      const size_t index = pair_of(call.function->layer, call.get(format::FieldKind::kGpu, -1)) + direction;
      counters_[index].bytes += static_cast<uint64_t>(moved[direction]);
      changed(index, counters_[index], moved[direction]);
    }
  }

 private:
  size_t pair_of(trace::StringId layer, int64_t gpu) {
    for (size_t i = 0; i < counters_.size(); i += 2) {
      if (counters_[i].layer == layer && counters_[i].gpu == gpu) return i;
    }
    return add_pair(layer, gpu);
  }
  size_t add_pair(trace::StringId layer, int64_t gpu);

  const trace::Recording& recording_;
  std::vector<Counter> counters_;
};

}  // namespace strait::exports
