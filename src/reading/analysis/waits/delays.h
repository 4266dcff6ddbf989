// Gathers the origins of waits into what could each be one finding: by the function that causes them where
// that is known, and otherwise by the late call.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "reading/analysis/causes/culprits.h"
#include "reading/analysis/finding.h"
#include "reading/analysis/waits/blame.h"

namespace strait::analysis::waits {

// By label, since the compiler may have made several calls of one line.
using Where = std::tuple<Wait::Kind, trace::StringId, std::string>;

// One rank's lateness from one cause, or at one call and those that follow it closely.
struct Delay {
  Origin sum;
  std::map<Where, Origin> calls;
  std::vector<causes::Claim> claims;
  const causes::Culprit* culprit = nullptr;
  int64_t beside_ns = 0;     // with a culprit: a lesser part of the waits at these calls, which has none
  bool is_leftover = false;  // culprits explain some of the waits at these calls

  [[nodiscard]] int64_t cost_ns() const { return sum.cost_ns(); }
  [[nodiscard]] const std::pair<const Where, Origin>& main_call() const;
};

struct Delays {
  std::deque<causes::Culprit> culprits;
  std::vector<std::map<int64_t, Delay>> groups;  // each by rank
};

Delays gather_delays(const Evidence& evidence, const Blame& blame, int64_t total_ns);

}  // namespace strait::analysis::waits
