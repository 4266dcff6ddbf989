#pragma once

#include <span>
#include <utility>
#include <vector>

#include "reading/analysis/waits/wait.h"

namespace strait::analysis::waits {

// Takes waits in whatever order they are found, and gives them back in the order in which their calls ended.
class WaitQueue {
 public:
  struct Due {
    int64_t end_ns;
    const Wait* wait;
  };

  void add(std::span<const Wait> waits);
  // Those of the calls that have ended by then. The waits of one call are next to each other.
  [[nodiscard]] std::vector<Due> due(int64_t ended_ns) const;
  void drop(int64_t ended_ns);

 private:
  static constexpr size_t kLatestCalls = 4096;

  std::vector<Wait> pending_;
  // By a hash of a call: more of that hash, and where in `pending_` a wait of the call may be.
  std::vector<std::pair<uint32_t, uint32_t>> latest_{kLatestCalls};
};

}  // namespace strait::analysis::waits
