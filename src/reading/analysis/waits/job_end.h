// Whenever a job is stopped, some ranks are waiting for others. This tells such a job from one that hangs.
#pragma once

#include "reading/analysis/waits/rank_reader.h"

namespace strait::analysis::waits {

class JobEnd {
 public:
  explicit JobEnd(const Job& job);

  // It crashed, exited or was killed, and not as all the others did.
  [[nodiscard]] bool has_failed(const trace::Process& process) const;
  // Of a wait in which the process's log ends.
  [[nodiscard]] int64_t waited_ns(const trace::Process& process, int64_t since_ns) const;
  // Whether such a wait is much longer than those of the call used to be.
  [[nodiscard]] static bool is_unusual(const RankSummary& summary, CallSite call, int64_t waited_ns);

 private:
  const trace::Recording& recording_;
  int64_t first_end_ns_ = INT64_MAX;  // of the ranks that did not finish
  bool have_ended_alike_ = true;
};

}  // namespace strait::analysis::waits
