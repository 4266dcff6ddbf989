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
    current_.call = current_.reader ? current_.reader->next() : nullptr;
    if (current_.call == nullptr) return take_earliest();
    current_.time_ns = current_.call->end_ns;
    if (waiting_.empty() || current_.time_ns <= waiting_.front().time_ns) return current_.call;
    // Two threads that take turns, as launches and their kernels do, need not disturb the heap.
    const auto is_before = [&](size_t at) {
      return at >= waiting_.size() || current_.time_ns < waiting_[at].time_ns;
    };
    Source& first = waiting_.front();
    if (first.call == nullptr || !is_before(1) || !is_before(2)) return take_earliest();
    std::swap(first.time_ns, current_.time_ns);
    std::swap(first.thread, current_.thread);
    std::swap(first.reader, current_.reader);
    std::swap(first.call, current_.call);
    return current_.call;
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

  const Call* take_earliest();

  ReadState state_;
  std::vector<Source> waiting_;  // a heap, earliest first
  Source current_{};
};

// The cells of a process that ran out of room for records. Damage is counted in `state`.
std::vector<format::TotalsCell> read_totals(ReadState& state);

}  // namespace strait::trace
