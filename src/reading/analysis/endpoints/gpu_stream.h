// Joins the calls of NCCL and RCCL with their kernels, and numbers them as the other ranks do.
//
// These libraries pair operations by the order in which they were put on streams, and a graph puts its own
// there whenever it is launched. Kernels are logged long after their calls, so batches wait here in that
// order until theirs have come.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "reading/analysis/endpoints/gpu_operation.h"
#include "reading/analysis/endpoints/recent_work.h"

namespace strait::analysis::endpoints {

class GpuStream {
 public:
  using Visit = std::function<void(const GpuOperation&)>;

  struct Launch {
    int64_t correlation = 0;
    int64_t time_ns = 0;
    int64_t after_batch = 0;
    CallSite call;
  };

  // `take` gets the operations in the order of their launch.
  GpuStream(const trace::Process& process, Visit take);

  // Takes every call of a ProcessReader, with its ReadState::gap_ns.
  void add(const trace::Call& call, int64_t gap_ns);
  void finish() { release(true); }

  // No operation that is still to be taken was launched before this.
  [[nodiscard]] int64_t reached_ns() const { return reached_ns_; }
  // The last three are for a process that did not finish, after finish().
  [[nodiscard]] int64_t worked_until_ns() const { return worked_until_ns_; }
  // The oldest launch outside the library whose work has not ended.
  [[nodiscard]] std::optional<Launch> unfinished_launch() const;
  // False if it may have put operations on a stream that were not taken.
  [[nodiscard]] bool is_whole() const { return !has_unknown_replay_ && gap_ns_ == INT64_MAX; }

 private:
  // In the order of launch. A replay comes after the latest batch before its graph's launch.
  struct Key {
    int64_t batch;
    int64_t replay = 0;  // the correlation of that launch
    int64_t captured = 0;
    auto operator<=>(const Key&) const = default;
  };
  struct Kernels {
    int64_t gpu;
    int64_t start_ns;
    int64_t end_ns;
  };
  struct Batch {
    std::vector<GpuOperation> operations;  // each with the number that its call has, if any
    std::vector<Kernels> kernels;
    int64_t launched_ns = 0;
    int64_t latest_ns = 0;     // of its calls and kernels
    int64_t overtaken_ns = 0;  // since when a later one of its communicator is known to have run
    bool has_launched = false;
  };
  struct Count {
    int64_t called = 0;
    int64_t replayed = 0;
    bool is_in_doubt = false;
  };
  // The batches that the graphs launched at one site have held.
  struct Graphs {
    std::set<int64_t> batches;
    int64_t latest = 0;  // a correlation
    size_t in_latest = 0;
    size_t most_in_one = 0;
  };

  void add_library_call(const trace::Call& call);
  void add_operation(const trace::Call& call, int64_t batch);
  void add_launch(const trace::Call& call);
  void add_work(const trace::Call& span);
  [[nodiscard]] std::optional<Key> key_of_replay(int64_t captured, int64_t correlation);
  Key add_replay(const Launch& launch, int64_t captured);
  void add_unfinished_replays();
  [[nodiscard]] bool awaits_kernels(const Key& key, Batch& batch, bool is_last);
  void release(bool is_last);
  void take(const Key& key, Batch& batch, bool awaits);
  void number(GpuOperation& operation, bool is_replay);

  const trace::Process& process_;
  Visit take_;
  const bool has_kernels_;
  const bool has_launches_;
  std::map<Key, Batch> open_;
  std::map<int64_t, std::vector<GpuOperation>> captured_;  // by batch
  std::map<CallSite, Graphs> graphs_;
  std::deque<Launch> launches_;         // by correlation
  std::map<int64_t, RecentWork> work_;  // by GPU
  std::map<GpuChannel, Count> counts_;
  std::map<GpuChannel, int64_t> definitions_;  // the id that the log has for its communicator
  std::map<uint64_t, Key> latest_run_;         // both by communicator
  std::map<uint64_t, int64_t> aborted_ns_;
  int64_t latest_batch_ = 0;
  int64_t latest_done_ = 0;  // a correlation
  int64_t now_ns_ = 0;
  int64_t gap_ns_ = INT64_MAX;
  int64_t reached_ns_ = 0;
  int64_t worked_until_ns_ = 0;
  int64_t calls_left_ = 0;  // until the next release
  bool has_unknown_replay_ = false;
  bool has_handed_over_ = false;     // a batch was launched by another thread than its call's
  bool has_untied_kernels_ = false;  // of the library
};

}  // namespace strait::analysis::endpoints
