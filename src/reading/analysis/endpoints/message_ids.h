// Gives the two ends of a message the same id, a hash of its channel and its place there, as soon as a
// reader meets either. Ends are met nearly always in the order of their places; a first pass finds the few
// that are met late, and only those are stored.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "reading/analysis/endpoints/batched_stream.h"

namespace strait::analysis::endpoints {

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

// It must stay where it was made.
class MessageIds {
 public:
  explicit MessageIds(const trace::Process& process);

  // Call it for every call of the process, in the order of a ProcessReader.
  void identify(const trace::Call& call);
  // Of the last call. What cannot be numbered for certain is left out: a wrong arrow is worse than none.
  [[nodiscard]] const std::vector<uint64_t>& sent() const { return sent_; }
  [[nodiscard]] const std::vector<uint64_t>& received() const { return received_; }

 private:
  [[nodiscard]] uint64_t channel(const Post& post) const;
  void read_ahead();
  void add_id(const Post& post);
  void read_gpu_messages();
  void identify_kernel(const trace::Call& kernel);

  const trace::Process& process_;
  int64_t gap_ns_ = INT64_MIN;
  BatchedStream stream_;
  size_t position_ = 0;  // among the ends of the call that is being read
  // These three are by Post::Kind: sends, then receives.
  std::array<Numbering, 2> numberings_;
  std::array<std::unordered_map<uint64_t, uint64_t>, 2> first_doubts_;  // the order of it, by channel
  // By batch, and by the start of a send's first kernel or the end of a receive's last one.
  std::array<std::vector<std::pair<std::pair<int64_t, int64_t>, uint64_t>>, 2> gpu_ids_;
  std::vector<uint64_t> sent_;
  std::vector<uint64_t> received_;
};

}  // namespace strait::analysis::endpoints
