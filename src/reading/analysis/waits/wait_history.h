// What is remembered of a rank's earlier waits, so that a wait for this rank can be passed on to their
// origins.
#pragma once

#include <array>
#include <vector>

#include "reading/analysis/waits/critical_path.h"

namespace strait::analysis::waits {

// The value that carries most of the weight, if one does.
template <class Value>
struct Majority {
  Value value{};
  int64_t lead = 0;

  void add(const Value& next, int64_t weight) {
    lead += next == value ? weight : -weight;
    if (lead < 0) *this = {next, -lead};
  }
};

struct PastWait {
  int64_t until_ns;
  int64_t time_ns;
  int64_t second_ns;  // the part that goes to the second origin
  std::array<uint32_t, 2> origins;
  int32_t cause;
  PathTree::Path path;  // of the rank, from here on
  bool with_everyone;
  bool is_stall;
};

using WaitHistory = std::vector<PastWait>;  // by `until_ns`

inline constexpr size_t kMostPastWaits = 48;

// Of a history of that size, keeps the latest and the longest waits, and sums up those between.
void condense(WaitHistory& history);

inline PathTree::Path path_at(const WaitHistory& history, int64_t time_ns) {
  if (history.empty()) return PathTree::kNoPath;
  auto past = history.end() - 1;
  while (past != history.begin() && past->until_ns > time_ns) --past;
  return past->path;
}

}  // namespace strait::analysis::waits
