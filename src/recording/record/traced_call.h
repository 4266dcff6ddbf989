// This folder is the recorder, through which every probe writes its process's log. To record a new call, wrap
// it in a TracedCall, which is for functions that take a microsecond or more. Quicker ones use thread_log.h,
// and what is true of the whole process goes through definitions.h.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "recording/record/thread_log.h"

namespace strait::record {

// Every member does nothing when the call cannot be recorded, and none changes errno. Values that a list
// leaves out are 0, and those beyond the event type's fields are ignored.
class TracedCall {
 public:
  TracedCall() = default;
  // A site that is the return address of the wrapper that the thread is in gets its context.
  TracedCall(const format::EventType& event_type, uintptr_t site, std::initializer_list<int64_t> values);

  // Right after the real function has returned. Without it, the call ends at its first note, or when it is
  // left.
  void stop_clock();
  // A result of the call. Its event type is one that no call has.
  void note(const format::EventType& event_type, std::initializer_list<int64_t> values);
  // With an error, the call's own bytes do not count.
  void leave(int error = 0);

 private:
  ThreadLog* log_ = nullptr;
  uint32_t depth_ = 0;
  uint64_t end_ticks_ = 0;
};

void record_span(const format::EventType& event_type, uintptr_t site, uint64_t start_ticks,
                 uint64_t end_ticks, std::initializer_list<int64_t> values);

inline void record_sample(const format::EventType& event_type, uintptr_t counter_site, uint64_t ticks,
                          int64_t value) {
  record_span(event_type, counter_site, ticks, ticks, {value});
}

}  // namespace strait::record
