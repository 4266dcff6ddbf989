#include "recording/record/regions.h"

#include <algorithm>

#include "recording/record/definitions.h"

namespace strait::record {
namespace {

void note_too_deep() {
  static std::atomic<bool> noted = false;
  if (usable_log() == nullptr || noted.exchange(true)) return;
  static_assert(kDeepestRegion == 48);
  define(format::Definition::kNotice, {}, {"named ranges more than 48 deep are not recorded"});
}

ThreadLog* enter_region(const format::EventType& event_type, std::string_view name, uint32_t deepest) {
  ThreadLog* log = usable_log();
  if (log == nullptr) return nullptr;
  if (log->depth() >= deepest) {
    note_too_deep();
    return nullptr;
  }
  const int64_t no_values = 0;
  log->enter(event_type, name_site(event_type, name), &no_values);
  return log;
}

bool is_function(const ThreadLog::Frame& frame) {
  return frame.event_type->id == format::kFirstFunctionEventType;
}

}  // namespace

int RegionStack::count_open() const {
  const auto open = std::span(pushed_).first(size_);
  const auto count =
      std::count_if(open.begin(), open.end(), [](const Pushed& range) { return !range.popped; });
  return static_cast<int>(count + too_deep_);
}

// A log nests strictly. A range that was popped from inside a traced call ends as soon as it is the
// innermost. One that was popped from inside instrumented functions ends at once, and they with it.
void RegionStack::end_popped() {
  ThreadLog* log = ThreadLog::existing();
  if (Locked::any_by_this_thread()) return;
  for (; size_ != 0 && pushed_[size_ - 1].popped; --size_) {
    const Pushed& range = pushed_[size_ - 1];
    // The call in which it was pushed may have ended it, and so does a fork.
    if (range.log_depth == 0 || log == nullptr || log->depth() < range.log_depth) continue;
    const auto from_range = log->open_calls().subspan(range.log_depth - 1);
    if (static_cast<uint32_t>(from_range[0].start_ticks) != range.start_ticks) continue;
    if (!std::all_of(from_range.begin() + 1, from_range.end(), is_function)) return;
    log->leave_at(range.log_depth, now_ticks(), 0);
  }
}

int RegionStack::push(const format::EventType& event_type, std::string_view name) {
  end_popped();
  const int level = count_open();
  if (size_ == pushed_.size()) {
    ++too_deep_;
    note_too_deep();
  } else if (const ThreadLog* log = enter_region(event_type, name, kDeepestRegion)) {
    pushed_[size_++] = {static_cast<uint32_t>(log->start_ticks()), static_cast<uint16_t>(log->depth()),
                        false};
  } else {
    pushed_[size_++] = {};
  }
  return level;
}

int RegionStack::pop() {
  const int level = count_open() - 1;
  if (too_deep_ != 0) {
    --too_deep_;
    return level;
  }
  for (size_t i = size_; i-- > 0;) {
    if (pushed_[i].popped) continue;
    pushed_[i].popped = true;
    break;
  }
  end_popped();
  return level;
}

void RegionStack::mark(const format::EventType& event_type, std::string_view name) {
  end_popped();
  if (ThreadLog* log = enter_region(event_type, name, format::kMaxDepth)) log->leave(0);
}

}  // namespace strait::record
