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
  OwnActivity(const launch::Spool& spool, launch::Family family);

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
    int64_t worked_ns = 0;
  };

  [[nodiscard]] bool has_worked(pid_t tid, const launch::ThreadUsage& now, int64_t interval_ns) const;
  [[nodiscard]] bool counts_as_work(pid_t tid, pid_t pid) const;

  const launch::Spool& spool_;
  launch::Family family_;
  std::map<pid_t, analysis::Standstill> processes_;  // those that are ranks, or have communicated
  std::map<pid_t, Thread> threads_;
  int64_t logs_read_ns_ = 0;
  int64_t threads_read_ns_ = 0;  // 0 while they are not followed
  int64_t progress_ns_ = 0;
  int64_t unseen_work_ns_ = 0;  // until when threads were not followed, or of those that have ended
};

}  // namespace strait::job
