#pragma once

#include <optional>
#include <vector>

#include "base/prefetch.h"
#include "reading/analysis/habits/habits.h"

namespace strait::analysis {

// Classes each function of one reader once.
class Activities {
 public:
  explicit Activities(const trace::Recording& recording) : recording_(recording) {}

  Activity of(const trace::Call& call) {
    const bool known = call.point < by_point_.size() && by_point_[call.point];
    return known ? *by_point_[call.point] : learn(call);
  }
  void prefetch() const { prefetch_items(by_point_.data(), by_point_.size()); }

 private:
  Activity learn(const trace::Call& call);

  const trace::Recording& recording_;
  std::vector<std::optional<Activity>> by_point_;
};

}  // namespace strait::analysis
