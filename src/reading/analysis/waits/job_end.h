// Whenever a job is stopped, some ranks are waiting for others. This tells such a job from one that hangs.
#pragma once

#include "reading/analysis/waits/rank_reader.h"

namespace strait::analysis::waits {

class JobEnd {
 public:
  explicit JobEnd(const Job& job);

  // It crashed, exited or was killed, and not as all the others did.
  [[nodiscard]] bool has_failed(const trace::Process& process) const;
  // Whether the call, in which the process's log ends, has waited much longer than it used to.
  [[nodiscard]] bool is_unusual(const trace::Process& process, const RankSummary& summary,
                                const trace::Call& call) const;

 private:
  const trace::Recording& recording_;
  int64_t first_end_ns_ = INT64_MAX;  // of the ranks that did not finish
  bool have_ended_alike_ = true;
};

}  // namespace strait::analysis::waits
