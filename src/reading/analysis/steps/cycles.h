// The nodes that a thread visits again and again, and how they lie to each other.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "reading/analysis/steps/visits.h"

namespace strait::analysis::steps {

inline constexpr int64_t kFewestSteps = 5;

struct Cycle {
  const Visits* visits;
  int64_t usual_ns;  // the time that its visits take at their median period

  [[nodiscard]] int64_t count() const { return visits->count(); }
  [[nodiscard]] const Visit& first() const { return visits->kept.front(); }
  [[nodiscard]] const Visit& second() const { return visits->kept[1]; }
  [[nodiscard]] const Visit& last() const { return visits->last; }
};

// The cycles that have one number of visits, in the order in which a turn ends them.
using Level = std::vector<Cycle>;
using Levels = std::map<int64_t, Level>;

template <class Value>
Value median(std::vector<Value> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<Cycle> list_cycles(std::span<const Visits> nodes);

// The loop that takes the most time, or the one that has all of that in one of its turns.
const Cycle* find_longest(std::span<const Cycle> cycles);

// How many visits had ended when the thread had made this many calls.
double visits_by(const Cycle& cycle, int64_t calls);

// How many visits of `inner` there are in each turn of `outer` but the first.
std::vector<double> visits_per_turn(const Cycle& outer, const Cycle& inner);

bool are_many_empty(std::span<const double> counts);

// Of the cycles that go on throughout the longest. Its first turns do not count, as they may outlast all the
// others.
Levels list_levels(std::span<const Cycle> cycles, const Cycle& longest);

}  // namespace strait::analysis::steps
