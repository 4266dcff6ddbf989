// The ranges that a thread pushes and pops by name.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "recording/record/thread_log.h"

namespace strait::record {

// One for each thread and each interface. All zero is empty, and nothing changes errno.
class RegionStack {
 public:
  // The event type has no fields. Both return the level of the range, from 0, and pop returns -1 if there is
  // none.
  int push(const format::EventType& event_type, std::string_view name);
  int pop();
  // A range that takes no time.
  void mark(const format::EventType& event_type, std::string_view name);

 private:
  struct Pushed {
    uint32_t start_ticks;  // the low half, which tells its frame from a later one at that depth
    uint16_t log_depth;    // 0 when it is not recorded
    bool popped;
  };

  [[nodiscard]] int count_open() const;
  void end_popped();

  uint32_t size_;
  uint32_t too_deep_;  // ranges that are open beyond `pushed_`
  std::array<Pushed, kDeepestRegion> pushed_;
};

}  // namespace strait::record
