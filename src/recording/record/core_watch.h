// Measures the time in which a thread had no core, so that it is not taken for the thread's work.
//
// The thread reads its own clocks at its first record after a period has passed. So a long stretch between
// two records always ends in a reading, and what that finds belongs to the stretch, give or take a period.
#pragma once

#include <cstdint>

#include "recording/format/no_core.h"

namespace strait::record {

// Zeroed memory is a watch that is due.
class CoreWatch {
 public:
  [[nodiscard, gnu::always_inline]] bool is_due(uint64_t ticks) const { return ticks >= due_ticks_; }
  [[nodiscard]] uint64_t last_ticks() const { return last_ticks_; }

  // True, with the values of a record, if the thread has lacked a core since the last reading. Outside a
  // call, the main thread also counts as lacking one while it waits for other threads that do.
  bool read(uint64_t ticks, bool was_in_a_call, format::no_core::Values& values);

 private:
  struct Reading {
    int64_t wall_ns;
    int64_t cpu_ns;
    int64_t sleeps;
    int64_t preemptions;
  };

  int64_t own_time_without_core_ns(const Reading& now);
  [[nodiscard]] bool may_other_threads_be_crowded(const Reading& now);
  int64_t process_time_without_core_ns(const Reading& now);

  uint64_t due_ticks_;
  uint64_t last_ticks_;
  // These two rise with the time that is lost, and fall with the time that passes.
  int64_t noise_ns_;
  int64_t crowding_ns_;
  Reading last_;
  int64_t queued_ns_;  // the kernel's figure, as far as it is accounted for
  int64_t schedstat_due_ns_;
  int32_t tid_;
  bool is_main_;
  bool has_schedstat_;
};

}  // namespace strait::record
