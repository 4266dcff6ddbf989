// Gives the two ends of a message the same id, without either rank's log being read with the other's.
//
// MPI delivers the messages of one channel (communicator, sender, receiver, tag) in the order in which they
// were sent, to receives in the order in which those were posted. So the k-th send and the k-th posted
// receive are one message, and its id is a hash of the channel and k. A reader sees both when they end,
// nearly always in that same order; a first pass finds the few that end late, and only those are stored.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "reading/analysis/cancelled_sends.h"
#include "reading/analysis/channel_table.h"
#include "reading/trace/call.h"

namespace strait::analysis {

// Numbers the operations of each channel by `order`, though they are met in another.
class Numbering {
 public:
  // The first pass: every operation as it ends, then those that never do, then start_numbering.
  void meet(uint64_t channel, uint64_t order);
  void add_late(uint64_t channel, uint64_t order) { late_[channel].operations.push_back({order}); }
  void start_numbering();

  uint64_t number(uint64_t channel, uint64_t order);

 private:
  struct Operation {
    uint64_t order;
    uint64_t number = 0;
  };
  struct Late {
    std::vector<Operation> operations;  // by order
    size_t numbered = 0;
  };

  ChannelTable table_;  // the latest order in the first pass, and the count in the second
  std::unordered_map<uint64_t, Late> late_;
};

class MessageIds {
 public:
  MessageIds(const trace::Recording& recording, const trace::Process& process);

  // Call it for every call of the process, in the order of a ProcessReader.
  void identify(const trace::Call& call);
  // Of the last call. What cannot be numbered for certain is left out: a wrong arrow is worse than none.
  [[nodiscard]] const std::vector<uint64_t>& sent() const { return sent_; }
  [[nodiscard]] const std::vector<uint64_t>& received() const { return received_; }

 private:
  struct Envelope {
    uint64_t communicator;
    int64_t peer;
    int64_t tag;
    uint64_t order;
  };

  [[nodiscard]] uint64_t channel(const Envelope& envelope, bool outward) const;
  [[nodiscard]] uint64_t communicator_of(const trace::Event& event, const trace::Event& call) const;
  [[nodiscard]] bool may_follow_a_wildcard(const Envelope& receive) const;
  template <class OnSend, class OnReceive>
  void walk(const trace::Call& call, OnSend on_send, OnReceive on_receive);
  void add_open_receives();

  const trace::Process& process_;
  int64_t gap_ns_ = 0;
  uint64_t last_request_ = 0;
  CancelledSends cancelled_;
  Numbering sends_;
  Numbering receives_;
  std::vector<Envelope> open_wildcards_;
  std::vector<uint64_t> sent_;
  std::vector<uint64_t> received_;
};

}  // namespace strait::analysis
