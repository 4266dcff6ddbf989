// This folder finds the code that made a rank late.
//
// An Observer turns a rank's samples and ranges into observations, which a sweep brings to its leader. There
// the Ledger (ledger.h) compares, for each wait, what the late rank ran since the two were last in step with
// what the waiting rank ran. search.h finds the functions that hold the excess and shares the waits among
// them, and words.h says what to do about each.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "reading/trace/call.h"

namespace strait::analysis::causes {

// Where a rank was for some time. It is copied between workers as bytes.
struct Observation {
  enum class Kind : uint8_t {
    kRunning,  // these two are samples of the thread that joined the job, or else of the main thread
    kAsleep,
    kOtherThread,  // a sample of any other that ran
    kInRange,      // the exact time in a named range or an instrumented function, outside those in it
    kNewRange,     // defines the member's next range: `subject` is a Function::index, inside `outer_range`
  };

  int64_t end_ns = 0;
  int64_t time_ns = 0;
  int32_t member = 0;
  uint32_t subject = 0;  // a stack, or a range; a member's ranges count from 1
  uint32_t outer_range = 0;
  Kind kind = Kind::kRunning;
};

class Observer {
 public:
  Observer(const trace::Process& process, int32_t member);

  // Takes every call of the process. True if it has appended to `seen`.
  bool add(const trace::Call& call, std::vector<Observation>& seen) {
    const trace::Function& function = *call.function;
    if (!function.is_span && !function.is(format::Operation::kJoin) && !has_ranges_) return false;
    const size_t before = seen.size();
    observe(call, seen);
    return seen.size() != before;
  }

 private:
  struct OpenRange {
    uint32_t id;
    uint32_t function;
    int64_t start_ns;
  };

  void observe(const trace::Call& call, std::vector<Observation>& seen);
  void add_sample(const trace::Call& call, std::vector<Observation>& seen) const;
  void follow_ranges(const trace::Call& call, std::vector<Observation>& seen);
  void enter(size_t depth, const trace::Call& range, std::vector<Observation>& seen);
  void pass_time(int64_t until_ns);

  const trace::Process& process_;
  int32_t member_;
  uint32_t tid_;
  bool has_ranges_;
  int64_t reached_ns_ = 0;
  std::vector<OpenRange> open_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> ranges_;  // by the outer range and the function
  std::vector<int64_t> times_ns_{0};                          // by range, since the last call to other ranks
  std::vector<uint32_t> visited_;                             // the ranges that have such time
};

}  // namespace strait::analysis::causes
