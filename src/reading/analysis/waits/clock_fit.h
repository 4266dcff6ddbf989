// Finds for each host an offset and a drift under which nothing arrives before it has left.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "reading/trace/timebase.h"

namespace strait::analysis::waits {

// Something left one host and reached another: it cannot have arrived before it left.
struct Crossing {
  uint32_t from;
  uint32_t to;
  int64_t left_ns;
  int64_t arrived_ns;
  int64_t blocked_ns;  // how long the receiver was in its call
};

// What the crossings from one host to another say about their clocks. Only the fastest can limit a straight
// line, so it keeps the lower hull of their durations.
struct Link {
  struct Point {
    int64_t at_ns;
    int64_t took_ns;  // by the two clocks, so it may be negative
  };

  std::vector<Point> hull;  // in order of time
  // Sums in whole microseconds, which do not depend on their order: the time that receivers were blocked, and
  // that times when it was.
  uint64_t weight = 0;
  __uint128_t moment = 0;

  void add(Point point);
  void add(const Crossing& crossing);
  Link& operator+=(const Link& other);
};

using Links = std::map<std::pair<uint32_t, uint32_t>, Link>;  // by sender and receiver

void add_crossings(std::span<const Crossing> crossings, Links& links);

struct ClockFit {
  std::vector<trace::Correction> corrections;  // by host
  std::optional<int64_t> uncertainty_ns;       // nothing unless every host is bounded from both sides
  int64_t backwards_ns = 0;                    // the most that a crossing still runs backwards
};

// Unless `distrusted`, clocks that contradict nothing are left as they are.
ClockFit fit_clocks(const Links& links, size_t hosts, bool distrusted);

}  // namespace strait::analysis::waits
