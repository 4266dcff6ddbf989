// What one thread did, from where the GPU's work is known until the thread's latest call.
//
// Work is logged long after it ran, so a thread's time has to wait here until the GPU's gaps in it are known.
// When too much has piled up, the oldest is summed in blocks. A block counts if the GPU turns out to have
// been idle throughout, and otherwise blames nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <unordered_map>

namespace strait::analysis {

// Its numbers are the caller's own.
struct Doing {
  static constexpr uint32_t kMostWhere = INT32_MAX;

  uint32_t what = 0;
  uint32_t where : 31 = 0;
  bool is_own_code : 1 = false;  // samples count only there

  [[nodiscard]] uint64_t key() const { return uint64_t{what} << 32U | where; }
};

// The time for which the GPU was idle, by Doing::key.
using IdleTimes = std::unordered_map<uint64_t, int64_t>;

class HostTimeline {
 public:
  // The `what` of the time that samples stand for, with their site as `where`. A stretch has that time too.
  static constexpr uint32_t kSampled = UINT32_MAX;

  // The thread did that since the end of its last stretch.
  void add_stretch(int64_t end_ns, Doing doing) {
    if (end_ns <= end_ns_) return;
    end_ns_ = end_ns;
    stretches_.emplace_back() = {end_ns, doing};
  }
  // A thread that had no core did not leave the GPU idle by its own doing. That much is taken off what it did
  // since its last stretch, up to the end of its next call.
  void excuse(int64_t time_ns);
  void end_call() {
    if (!excuses_.empty()) excuses_.back().end_ns = std::min(excuses_.back().end_ns, end_ns_);
  }
  void add_sample(int64_t at_ns, int64_t weight_ns, uint32_t site);
  // In order.
  void add_gap(int64_t start_ns, int64_t end_ns) { gaps_.emplace_back() = {start_ns, end_ns}; }

  // Shares out the gaps. No further one starts before `known_ns`.
  void charge(int64_t known_ns, IdleTimes& times);
  // After that, sums the stretches that have ended by then.
  void fold(int64_t until_ns);

  [[nodiscard]] size_t waiting_gaps() const { return gaps_.size(); }
  [[nodiscard]] size_t entries() const {
    return (stretches_.size() + gaps_.size() + excuses_.size() + samples_.size()) / 4 + 4 * blocks_.size();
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
  struct Sample {
    int64_t at_ns;
    int64_t weight_ns;
    uint32_t site;
  };
  struct Block {
    int64_t start_ns;
    int64_t end_ns;
    size_t stretches = 0;
    IdleTimes times;  // if the GPU was idle throughout
  };

  // How much of it is in the gaps, and not excused. Its samples there go to `times`.
  int64_t idle_ns_in(const Stretch& stretch, std::deque<Gap>& gaps, IdleTimes& times);
  void drop_until(int64_t until_ns);
  void charge_until(int64_t until_ns, IdleTimes& times);
  void count_samples(int64_t start_ns, int64_t end_ns, IdleTimes& times);

  int64_t end_ns_ = 0;
  int64_t charged_until_ns_ = 0;  // or folded
  std::deque<Block> blocks_;
  std::deque<Stretch> stretches_;
  std::deque<Gap> gaps_;  // what is left of them
  std::deque<Excuse> excuses_;
  std::deque<Sample> samples_;
};

}  // namespace strait::analysis
