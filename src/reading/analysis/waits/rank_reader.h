// Reads one rank of a sweep, a batch at a time: its endpoints, and how its own time was spent.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "reading/analysis/causes/observer.h"
#include "reading/analysis/endpoints/stream.h"
#include "reading/analysis/steps/time_split.h"
#include "reading/analysis/waits/gpu_summary.h"
#include "reading/analysis/waits/job.h"
#include "reading/analysis/waits/wait.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {
class ProcessPass;
}

namespace strait::analysis::waits {

class GpuReader;

// What a sweep is for. Clocks need only what crosses between hosts.
enum class Purpose : uint8_t { kWaits, kClocks };

// The peers of its messages are members.
struct Batch {
  std::vector<Endpoint> sends;     // those of one channel in its order
  std::vector<Endpoint> receives;  // likewise
  std::vector<Endpoint> arrivals;
  std::vector<Wait> waits;
  std::vector<causes::Observation> observations;
};

// What is known of a member once its log has been read.
struct RankSummary {
  int64_t rank = 0;
  int64_t start_ns = 0;  // from when it has joined its job until it begins to leave
  int64_t end_ns = 0;
  int64_t communication_ns = 0;  // in calls between ranks, or with a GPU that only communicates
  int64_t no_core_ns = 0;        // outside those
  trace::StringId left_by = trace::kEmptyWord;  // the function, if it got that far
  bool has_gap = false;
  SplitHistory history;  // of the times above
  // Only if it did not finish: its latest collective by communicator, the longest of its recent calls that
  // returned, and when its last call began if that did not. The last two include the polls before a call.
  std::map<uint64_t, int64_t> sequences;
  std::map<CallSite, int64_t> longest_ns;
  int64_t waiting_since_ns = INT64_MAX;
  GpuSummary gpu;

  void note_history() { history.add({end_ns, communication_ns, no_core_ns}); }
};

class RankReader {
 public:
  RankReader(const Job& job, int32_t member, Purpose purpose, Progress* progress);
  RankReader(RankReader&&) noexcept;
  ~RankReader();

  // Appends to the batch. Only calls between ranks and observations count, so a process with few is read in
  // one go. The sums, if any, are fed every call, and finished at the end of the log.
  void read(size_t calls, Batch& batch, ProcessPass* pass);
  void prefetch() const;

  // Every call that ends before this has been read. INT64_MAX at the end of the log.
  [[nodiscard]] int64_t reached_ns() const { return reached_ns_; }
  // No further message of it can be matched.
  [[nodiscard]] bool closed() const { return summary_.has_gap || !reader_; }
  // A library may end the job itself when the program exits.
  [[nodiscard]] bool has_left() const { return is_leaving() || process_.finished; }
  [[nodiscard]] const RankSummary& summary() const { return summary_; }

 private:
  // A thread's time without a core since its last call between ranks.
  struct NoCoreTime {
    int64_t outside_ns = 0;
    int64_t inside_ns = 0;
  };
  // Of a rank, up to some time.
  struct Effort {
    int64_t work_ns = 0;
    int64_t no_core_spells = 0;
  };

  // The calls at one site. A new period begins whenever their number has doubled, so that a slow start is
  // forgotten.
  struct Lengths {
    CallSite site;
    uint64_t count = 0;
    int64_t longest_ns = 0;
    int64_t longest_before_ns = 0;
  };

  [[nodiscard]] bool is_leaving() const { return summary_.left_by != trace::kEmptyWord; }
  [[nodiscard]] bool matters(int64_t rank) const;
  void add_call(const trace::Call& call);
  void add_open_call(const trace::Call& open);
  void start_at(int64_t time_ns, uint32_t thread);
  [[nodiscard]] bool add_to_gpu(const trace::Call& call);
  void advance_time(const trace::Call& call);
  void note_no_core(const trace::Call& span);
  void add_no_core(const trace::Call& call);
  void add_effort(Endpoint& arrival);
  void note_length(const trace::Call& call);
  void add_stall(const trace::Call& call);
  void add_own_wait(Wait::Kind kind, int64_t start_ns, int64_t until_ns, int64_t end_ns);
  void take(const endpoints::Post& post, Batch& batch) const;
  void release(Batch& batch);
  void finish(ProcessPass* pass);

  const Job& job_;
  const trace::Process& process_;
  const Purpose purpose_;
  std::unique_ptr<trace::ProcessReader> reader_;
  Batch* batch_ = nullptr;
  Endpoint blocking_;  // the call that is being read
  int64_t reached_ns_ = 0;
  int64_t left_ns_ = -1;  // when the last call returned
  int64_t done_ns_ = 0;   // and the last that was no empty poll
  int64_t polling_since_ns_ = 0;
  int64_t polled_ns_ = 0;
  int64_t stretch_ns_ = 0;
  int64_t since_stretch_ns_ = 0;
  uint32_t first_thread_ = 0;
  bool threaded_ = false;
  std::map<uint32_t, NoCoreTime> no_core_by_thread_;
  RankSummary summary_;
  endpoints::Stream stream_;
  causes::Observer observer_;
  std::unique_ptr<GpuReader> gpu_;  // null without NCCL or RCCL
  int64_t no_core_spells_ = 0;
  std::map<uint64_t, Effort> efforts_;  // by communicator, at its last collective of everyone
  std::vector<Lengths> lengths_;        // by Call::point
};

}  // namespace strait::analysis::waits
