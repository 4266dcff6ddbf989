// Turns the calls of one rank into the ends of its messages and collectives, a batch at a time.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "reading/analysis/cancelled_sends.h"
#include "reading/analysis/waits/records.h"
#include "reading/analysis/waits/roster.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {
class ProcessSums;
}

namespace strait::analysis::waits {

// What a sweep is for. Clocks need only what crosses between hosts.
enum class Purpose : uint8_t { kWaits, kClocks };

struct Batch {
  std::vector<End> sends;     // those of one channel in MPI's order
  std::vector<End> receives;  // likewise
  std::vector<End> arrivals;
  std::vector<Wait> waits;
};

// What is known of a member once its log has been read.
struct Life {
  int64_t rank = 0;
  int64_t start_ns = 0;  // from the end of MPI_Init to the start of MPI_Finalize
  int64_t end_ns = 0;
  int64_t mpi_ns = 0;
  int64_t no_core_ns = 0;  // outside MPI
  bool finalising = false;
  bool has_gap = false;
  std::map<uint64_t, int64_t> sequences;  // its latest collective, by communicator; only if it did not finish
  std::map<Spot, int64_t> longest_ns;     // of its calls that returned, with the polls before them; likewise
};

class MemberReader {
 public:
  MemberReader(const Roster& roster, int32_t member, std::span<const Role> roles, Purpose purpose,
               Progress* progress);

  // Appends to the batch. The sums, if any, are fed every call, and finished at the end of the log.
  void read(size_t calls, Batch& batch, ProcessSums* sums);
  void prefetch() const;

  // Every call that ends before this has been read. INT64_MAX at the end of the log.
  [[nodiscard]] int64_t reached_ns() const { return reached_ns_; }
  // No further message of it can be matched.
  [[nodiscard]] bool closed() const { return life_.has_gap || !reader_; }
  [[nodiscard]] const Life& life() const { return life_; }

 private:
  struct Post {
    enum class Kind : uint8_t { kSend, kReceive, kArrival, kUnmatched, kDropped };

    End end;
    uint64_t order;       // twice the request; a blocking call has none, and comes just after the latest
    int64_t returned_ns;  // from the call that posted it
    uint32_t thread;
    Kind kind;
    bool done;
    bool announced;  // in an earlier batch
  };

  // What a thread has lacked since its last MPI call.
  struct Lack {
    int64_t outside_ns = 0;
    int64_t inside_ns = 0;
  };
  // Of a rank, up to some time.
  struct Effort {
    int64_t work_ns = 0;
    int64_t lacks = 0;
  };

  void note_lack(const trace::Call& span);
  void add_lack(const trace::Call& call);
  void add_effort(End& arrival);
  void note_length(const trace::Call& call);
  void add_call(const trace::Call& call, Role role);
  void add_open_call(const trace::Call& open, Role role);
  void advance_time(const trace::Call& call, Role role);
  void add_event(const trace::Call& call, const trace::Event& event);
  void add_collective(const trace::Call& call, Role role);
  [[nodiscard]] std::optional<int64_t> side_of(const trace::Communicator& communicator);
  void add_probe(const trace::Call& call);
  End& post(const trace::Call& call, Post::Kind kind, int64_t request);
  void complete(const trace::Call& call, const trace::Event& event, int64_t request);
  void take_message(const trace::Event& event, End& receive);
  void block(End& end);
  void add_stall(const trace::Call& call);
  [[nodiscard]] uint64_t communicator(const trace::Call& call, const trace::Event& event) const;
  [[nodiscard]] bool matters(int32_t peer) const;
  void mark_races();
  void release(Batch& batch);

  const Roster& roster_;
  const trace::Process& process_;
  const int32_t member_;
  const std::span<const Role> roles_;
  const Purpose purpose_;
  std::unique_ptr<trace::ProcessReader> reader_;
  Batch* batch_ = nullptr;
  std::vector<Post> posts_;  // by order, during a batch
  std::vector<Post> kept_;   // those that the last batch did not release
  uint64_t last_request_ = 0;
  End blocking_;  // the call that is being read
  std::vector<End> probed_;
  Life life_;
  int64_t reached_ns_ = 0;
  int64_t left_ns_ = -1;           // when the last call returned
  int64_t blocked_until_ns_ = -1;  // by the last message or collective
  int64_t most_request_bytes_ = 0;
  int64_t polling_since_ns_ = 0;
  int64_t polled_ns_ = 0;
  int64_t stretch_ns_ = 0;
  int64_t since_stretch_ns_ = 0;
  uint32_t first_thread_ = 0;
  bool threaded_ = false;
  bool has_begun_ = false;
  int64_t done_ns_ = 0;  // when the last call returned that was no empty poll
  int64_t lacks_ = 0;
  std::map<uint32_t, Lack> lack_by_thread_;
  std::map<uint64_t, Effort> efforts_;             // by communicator, at its last collective of everyone
  std::vector<std::pair<Spot, int64_t>> longest_;  // by Call::point
  CancelledSends cancelled_;
  std::map<uint64_t, int32_t> fences_;
  std::optional<std::map<uint64_t, int64_t>> sides_;  // by intercommunicator; read when first needed
};

}  // namespace strait::analysis::waits
