#pragma once

#include <memory>
#include <vector>

#include "analysis/habits/activities.h"
#include "analysis/habits/fallbacks.h"
#include "analysis/habits/idle_gpu.h"
#include "analysis/habits/messaging.h"
#include "base/prefetch.h"

namespace strait::analysis {

// find_habits, for a caller that reads the process anyway. It must stay where it was made.
class HabitFinder {
 public:
  HabitFinder(const trace::Recording& recording, const trace::Process& process);

  // Every call, in the order of a ProcessReader.
  void add(const trace::Call& call);
  std::vector<Habit> finish(const trace::ReadState& state);
  // Of the first thread: the channels and places that it remembers.
  [[nodiscard]] size_t entries() const { return threads_.front().entries(); }
  void prefetch() const {
    activities_.prefetch();
    prefetch_items(threads_.data(), 1);
  }

 private:
  const trace::Process& process_;
  Activities activities_;
  std::vector<Messaging> threads_;
  Fallbacks fallbacks_;
  std::unique_ptr<IdleGpu> idle_gpu_;
  int64_t set_up_ns_ = 0;
  int64_t end_ns_;
};

}  // namespace strait::analysis
