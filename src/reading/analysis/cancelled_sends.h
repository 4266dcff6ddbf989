// A log says that the program asked to cancel a send, and not whether the library did. From that send on,
// counting no longer tells which message of its channel went to which receive.
#pragma once

#include <cstdint>
#include <set>

#include "reading/trace/recording.h"

namespace strait::analysis {

class CancelledSends {
 public:
  CancelledSends() = default;
  // It takes a pass over a process that calls MPI_Cancel, since a receive can be read before the
  // cancellation.
  CancelledSends(const trace::Recording& recording, const trace::Process& process);

  [[nodiscard]] bool any() const { return !requests_.empty(); }
  // Ask it of every send, in order. A blocking one has request 0.
  bool puts_in_doubt(uint64_t channel, int64_t request);

 private:
  std::set<int64_t> requests_;
  std::set<uint64_t> channels_;
};

}  // namespace strait::analysis
