// Names GPU work after the communication call that launched it. Either may be read first.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "reading/trace/call.h"

namespace strait::exports {

class BatchNames {
 public:
  struct Work {
    const trace::Function* call;
    int64_t batch;
    int64_t gpu;
    int64_t start_ns;
    int64_t end_ns;
  };

  // For every event that has a batch. Returns the work that now has its name, which is valid until the next
  // one.
  const std::vector<Work>& add(const trace::Call& event);

 private:
  std::map<int64_t, const trace::Function*> calls_;
  std::multimap<int64_t, Work> waiting_;
  std::vector<Work> named_;
};

}  // namespace strait::exports
