// What the host did, from where the GPU's work is known until its latest call.
//
// Work is logged long after it ran, so the host's time has to wait here until the GPU's gaps in it are known.
// When too much has piled up, the oldest is summed in blocks. A block counts if the GPU turns out to have
// been idle throughout, and otherwise blames nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>

#include "reading/analysis/findings/idle_ledger.h"

namespace strait::analysis {

class HostTimeline {
 public:
  [[nodiscard]] int64_t end_ns() const { return end_ns_; }

  // The host did that since the end of its last stretch, which is earlier.
  void add_stretch(int64_t end_ns, Doing doing) {
    end_ns_ = end_ns;
    stretches_.emplace_back() = {end_ns, doing};
  }
  // A thread that had no core did not leave the GPU idle by its own doing. That much is taken off what it did
  // since its last stretch, up to the end of its next call.
  void excuse(int64_t time_ns);
  void end_call() {
    if (!excuses_.empty()) excuses_.back().end_ns = std::min(excuses_.back().end_ns, end_ns_);
  }
  // In order.
  void add_gap(int64_t start_ns, int64_t end_ns) { gaps_.emplace_back() = {start_ns, end_ns}; }

  // Hands on the stretches with their idle time. No further gap starts before `known_ns`.
  void charge(int64_t known_ns, IdleLedger& ledger);
  // After that, sums the stretches that have ended by `until_ns`.
  void fold(int64_t known_ns, int64_t until_ns, IdleLedger& ledger);

  [[nodiscard]] size_t waiting_gaps() const { return gaps_.size(); }
  [[nodiscard]] int64_t last_gap_end_ns() const { return gaps_.empty() ? 0 : gaps_.back().end_ns; }
  [[nodiscard]] size_t entries() const {
    return (stretches_.size() + gaps_.size() + excuses_.size()) / 4 + 4 * blocks_.size();
  }

 private:
  struct Stretch {
    int64_t end_ns;
    Doing doing;
  };
  struct Gap {
    int64_t start_ns;
    int64_t end_ns;
  };
  struct Excuse {
    int64_t start_ns;
    int64_t end_ns;
    int64_t left_ns;
  };
  struct Block {
    int64_t start_ns;
    int64_t end_ns;
    size_t stretches = 0;
    std::map<Doing, int64_t> times_ns;  // if the GPU was idle throughout
  };

  // How much of the time until then is in the gaps, and not excused.
  int64_t idle_ns_until(int64_t until_ns, std::deque<Gap>& gaps);

  int64_t end_ns_ = 0;
  int64_t charged_until_ns_ = 0;  // or folded
  std::deque<Block> blocks_;
  std::deque<Stretch> stretches_;
  std::deque<Gap> gaps_;  // what is left of them
  std::deque<Excuse> excuses_;
};

}  // namespace strait::analysis
