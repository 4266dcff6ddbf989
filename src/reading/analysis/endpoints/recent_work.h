#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace strait::analysis::endpoints {

// What one process has lately run on one GPU. Add work in any order, and sort it before asking.
class RecentWork {
 public:
  void add(int64_t start_ns, int64_t end_ns, bool computes, int64_t correlation) {
    work_.push_back({start_ns, end_ns, correlation, computes});
  }
  void sort();
  // Returns the highest correlation among what it drops, or 0.
  int64_t drop_until(int64_t time_ns);
  [[nodiscard]] size_t size() const { return work_.size(); }

  // When the last kernel ended that computed between the two times. It is one of them, or between them.
  [[nodiscard]] int64_t computing_until_ns(int64_t start_ns, int64_t end_ns) const;
  [[nodiscard]] int64_t idle_ns(int64_t start_ns, int64_t end_ns) const;

 private:
  struct Work {
    int64_t start_ns;
    int64_t end_ns;
    int64_t correlation;
    bool computes;
    // Of this and all before it.
    int64_t computing_until_ns = 0;
    int64_t busy_until_ns = 0;
    int64_t busy_ns = 0;
  };

  [[nodiscard]] Work last_before(int64_t time_ns) const;

  std::vector<Work> work_;
};

}  // namespace strait::analysis::endpoints
