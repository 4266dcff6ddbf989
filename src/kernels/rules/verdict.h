// Which of Strait's rules hold for one set of signals, and which of them noise could overturn.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/rules/causes.h"

namespace strait::counters {

struct Hit {
  const Cause* cause;
  double saving;                         // as a fraction of the duration
  std::vector<std::string_view> merged;  // ids of the rules that only see its symptoms
};

// Between a rule that holds and one that does not lies a band, as wide as the noise to either side of every
// threshold, in which it is borderline. So noise cannot take a verdict from one side to the other.
struct Verdict {
  std::vector<Hit> hits;
  std::vector<std::string_view> borderline;  // ids
};

Verdict judge(const Signals& signals);

}  // namespace strait::counters
