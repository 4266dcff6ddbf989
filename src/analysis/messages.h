// Gives the two ends of a message the same id, without either rank's log being read with the other's.
//
// MPI delivers the messages of one channel (communicator, sender, receiver, tag) to receives in the order in
// which those were posted. So the k-th send and the k-th posted receive are one message, and its id is a hash
// of the channel and k. Receives are seen when they complete, nearly always in that same order; a first pass
// finds the few that complete late, and only those are stored.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/call.h"

namespace strait::analysis {

class MessageIds {
 public:
  explicit MessageIds(const trace::Process& process);

  // Call it for every call of the process, in the order of a ProcessReader.
  void identify(const trace::Call& call);
  // Of the last call. After a gap in the log both are empty: a wrong arrow is worse than none.
  [[nodiscard]] const std::vector<uint64_t>& sent() const { return sent_; }
  [[nodiscard]] const std::vector<uint64_t>& received() const { return received_; }

 private:
  struct LateReceive {
    uint64_t order;
    uint64_t number = 0;
  };
  struct Inbox {
    uint64_t latest_order = 0;
    uint64_t count = 0;
    size_t next_late = 0;
    std::vector<LateReceive> late;  // by order

    uint64_t number_of(uint64_t order);
  };

  [[nodiscard]] uint64_t channel(const trace::Event& event, const trace::Event& call, int64_t from,
                                 int64_t to, int64_t tag) const;
  template <class OnSend, class OnReceive>
  void walk(const trace::Call& call, OnSend on_send, OnReceive on_receive);

  const trace::Process& process_;
  int64_t gap_ns_ = 0;
  uint64_t last_request_ = 0;
  std::unordered_map<uint64_t, uint64_t> send_counts_;
  std::unordered_map<uint64_t, Inbox> inboxes_;
  std::vector<uint64_t> sent_;
  std::vector<uint64_t> received_;
};

}  // namespace strait::analysis
