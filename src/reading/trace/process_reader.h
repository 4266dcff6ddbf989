#pragma once

#include <memory>
#include <vector>

#include "reading/trace/thread_reader.h"

namespace strait::trace {

// The calls of all of a process's threads, in the order in which they end. Only threads that are alive at the
// same time are held in memory.
class ProcessReader {
 public:
  explicit ProcessReader(const Process& process, Progress* progress = nullptr,
                         NoCoreSpans spans = NoCoreSpans::kSkipped);

  const Call* next() {
    if (!waiting_.empty() || !current_.reader) return merge_next();
    const Call* call = current_.reader->next();
    if (call == nullptr) current_.reader.reset();
    return call;
  }
  void prefetch() const {
    if (current_.reader) current_.reader->prefetch();
  }
  [[nodiscard]] const ReadState& state() const { return state_; }

 private:
  struct Source {
    int64_t time_ns;  // the end of `call`; before the thread is opened, its start
    uint32_t thread;
    std::unique_ptr<ThreadReader> reader;
    const Call* call = nullptr;
  };

  const Call* merge_next();

  ReadState state_;
  std::vector<Source> waiting_;  // a heap, earliest first
  Source current_{};
};

// The cells of a process that ran out of room for records. Damage is counted in `state`.
std::vector<format::TotalsCell> read_totals(ReadState& state);

}  // namespace strait::trace
