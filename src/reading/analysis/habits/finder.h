#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "base/prefetch.h"
#include "reading/analysis/habits/activities.h"
#include "reading/analysis/habits/fallbacks.h"
#include "reading/analysis/habits/idle_gpu.h"
#include "reading/analysis/habits/messaging.h"

namespace strait::analysis {

// A named region is the program's own code, so a call inside one is still outermost.
inline bool is_inside_regions_only(const trace::Call& call) {
  return std::ranges::all_of(call.ancestors(), [](const trace::Call& a) { return a.function->is_region; });
}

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

[[gnu::always_inline]] inline void HabitFinder::add(const trace::Call& call) {
  if (idle_gpu_ && call.is_time_without_core()) idle_gpu_->excuse(call);
  if (call.function->is_span || !call.returned() || (call.function->is_region && !idle_gpu_)) return;
  const Activity activity = activities_.of(call);
  if (call.depth != 0 && !is_inside_regions_only(call)) {
    // A kernel's code is loaded inside its first launch.
    if (idle_gpu_ && activity == Activity::kSetUp) idle_gpu_->add(call, false);
    return;
  }
  end_ns_ = std::max(end_ns_, call.end_ns);
  bool is_charged = false;
  switch (activity) {
    case Activity::kMessage:
    case Activity::kCollective: is_charged = threads_[call.thread].add(call, activity); break;
    case Activity::kDirectIo: is_charged = fallbacks_.add(call); break;
    case Activity::kSetUp: set_up_ns_ += call.time_ns(); break;
    default: break;
  }
  if (idle_gpu_) idle_gpu_->add(call, is_charged);
}

}  // namespace strait::analysis
