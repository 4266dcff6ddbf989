// Numbers the kinds of stretch in the host's time, and gathers the samples that fall in each.
//
// Most stretches are shorter than the time between two samples. But those of one kind do the same thing, so
// their samples together say what that is.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "reading/analysis/gpu_idleness.h"
#include "reading/analysis/sample.h"

namespace strait::analysis {

class HostWorks {
 public:
  // The caller's numbers for HostWork's subject, last and next.
  using Calls = std::array<uint32_t, 3>;

  struct Work {
    Calls calls{};
    int64_t longest_ns = 0;
    std::map<Sighted, int64_t> samples_ns;
  };

  explicit HostWorks(uint32_t main_tid) : main_tid_(main_tid), works_(1) {}

  // Never IdleLedger::kLaunches.
  uint32_t number_of(const Calls& calls, int64_t time_ns);
  // In order of time. The samples of that thread in this time, and those of the main one, are the work's.
  void await_samples(uint32_t work, int64_t start_ns, int64_t end_ns, uint32_t tid);
  void add(const Sample& sample);

  [[nodiscard]] std::vector<Work>& works() { return works_; }
  [[nodiscard]] size_t entries() const {
    return (stretches_.size() + samples_.size()) / 4 + 2 * works_.size();
  }

 private:
  struct Stretch {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t work;
    uint32_t tid;
  };

  void count(const Sample& sample, const Stretch& stretch);

  uint32_t main_tid_;
  std::vector<Work> works_;
  std::map<std::pair<Calls, unsigned>, uint32_t> numbers_;  // with the class of its length
  // Either may be read first, so each new one is compared with the recent ones of the other.
  std::deque<Stretch> stretches_;
  std::deque<Sample> samples_;
};

}  // namespace strait::analysis
