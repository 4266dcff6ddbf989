// Whether the processes of one launcher work or wait. Their logs show calls, and /proc shows the rest: a
// thread works if it computes, reads or writes outside a call that waits for other ranks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "reading/analysis/standstill.h"
#include "recording/launch/descendants.h"
#include "recording/launch/spool.h"

namespace strait::job {

// All its times are since the Unix epoch.
class OwnActivity {
 public:
  // Two readings of the threads that are further apart than `longest_gap_ns` say nothing of the time between.
  OwnActivity(const launch::Spool& spool, launch::Family family, int64_t longest_gap_ns);

  void read_logs();
  // Compares each thread with the last time that this was called.
  void read_threads();
  // For when the logs show progress, and so the threads need not be followed.
  void forget_threads();

  [[nodiscard]] int64_t logs_read_ns() const { return logs_read_ns_; }
  [[nodiscard]] int64_t progress_ns() const { return progress_ns_; }
  // Nothing has worked since then.
  [[nodiscard]] int64_t worked_ns() const;
  // Of the process that has waited longest.
  [[nodiscard]] std::optional<int64_t> waiting_since_ns() const;

 private:
  struct Thread {
    launch::ThreadUsage usage;
    int64_t computed_ns = 0;  // both when it last did
    int64_t moved_data_ns = 0;
  };

  [[nodiscard]] Thread follow(pid_t tid, const launch::ThreadUsage& now, int64_t now_ns) const;
  [[nodiscard]] int64_t worked_ns(pid_t tid, const Thread& thread) const;

  const launch::Spool& spool_;
  launch::Family family_;
  int64_t longest_gap_ns_;
  std::map<pid_t, analysis::Standstill> processes_;  // those that are ranks, or have communicated
  std::map<pid_t, Thread> threads_;
  int64_t logs_read_ns_ = 0;
  int64_t threads_read_ns_ = 0;  // 0 while they are not followed
  int64_t progress_ns_ = 0;
  int64_t unseen_work_ns_ = 0;  // until when threads were not followed, or of those that have ended
};

}  // namespace strait::job
