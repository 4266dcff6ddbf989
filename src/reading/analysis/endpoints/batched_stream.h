#pragma once

#include "reading/analysis/endpoints/stream.h"

namespace strait::analysis::endpoints {

// A Stream that releases by itself and ends at the first gap, for one who converts a process alone.
class BatchedStream {
 public:
  // `meet` is the Stream's. `take` gets each send and each receive once, those of one channel in its order.
  // Either may be empty.
  BatchedStream(const trace::Process& process, Stream::Visit meet, Stream::Visit take)
      : stream_(process, std::move(meet)), take_(std::move(take)) {}

  // Takes every call of a ProcessReader.
  void add(const trace::Call& call, int64_t gap_ns);
  void finish() { release(true); }

 private:
  void release(bool is_last);

  Stream stream_;
  Stream::Visit take_;
  int64_t events_left_ = 0;  // until the next release
};

}  // namespace strait::analysis::endpoints
