#include "reading/analysis/steps/cycles.h"

namespace strait::analysis::steps {
namespace {

// An outer loop with this many turns has too few to be reported, but its inner iterations are still no steps.
constexpr int64_t kFewestTurns = 3;

Cycle cycle_of(const Visits& visits) {
  std::vector<int64_t> periods_ns;
  for (const Visit& visit : std::span(visits.kept).subspan(1)) periods_ns.push_back(visit.period_ns());
  const int64_t mean_ns = (visits.last.end_ns - visits.kept.front().end_ns) / (visits.count() - 1);
  return {&visits, std::min(median(std::move(periods_ns)), mean_ns) * (visits.count() - 1)};
}

// A site that goes round its peers in a burst is in a loop over the neighbours. One that takes its time has
// another peer in each step.
void drop_changing_peers(std::vector<Cycle>& cycles) {
  std::map<int64_t, int64_t> least_ns;  // by count
  for (const Cycle& cycle : cycles) {
    int64_t& time_ns = least_ns.try_emplace(cycle.count(), cycle.usual_ns).first->second;
    time_ns = std::min(time_ns, cycle.usual_ns);
  }
  std::erase_if(cycles, [&](const Cycle& cycle) {
    const int64_t outer_count = cycle.visits->outer_count;
    return cycle.count() < outer_count &&
           (outer_count % cycle.count() != 0 || cycle.usual_ns / 4 < least_ns[outer_count]);
  });
}

}  // namespace

std::vector<Cycle> list_cycles(std::span<const Visits> nodes) {
  std::vector<Cycle> cycles;
  for (const Visits& visits : nodes) {
    if (visits.count() >= kFewestTurns) cycles.push_back(cycle_of(visits));
  }
  drop_changing_peers(cycles);
  return cycles;
}

const Cycle* find_longest(std::span<const Cycle> cycles) {
  const Cycle* longest = nullptr;
  for (const Cycle& cycle : cycles) {
    if (cycle.count() >= kFewestSteps && (longest == nullptr || cycle.usual_ns > longest->usual_ns)) {
      longest = &cycle;
    }
  }
  if (longest == nullptr) return nullptr;
  const auto holds_it = [&](const Visit& turn) {
    return turn.since_ns <= longest->first().end_ns && turn.end_ns >= longest->last().end_ns;
  };
  const Cycle* outer = nullptr;
  for (const Cycle& cycle : cycles) {
    if (cycle.count() < kFewestSteps || cycle.usual_ns < longest->usual_ns / 20) continue;
    if (outer != nullptr && cycle.usual_ns <= outer->usual_ns) continue;
    if (std::ranges::any_of(cycle.visits->longest, holds_it)) outer = &cycle;
  }
  return outer != nullptr ? outer : longest;
}

double visits_by(const Cycle& cycle, int64_t calls) {
  const std::vector<Visit>& kept = cycle.visits->kept;
  const auto after = std::ranges::upper_bound(kept, calls, {}, &Visit::calls);
  if (after == kept.begin()) return 0;
  const Visit& before = after[-1];
  if (after == kept.end() || after->number == before.number + 1) {
    return static_cast<double>(before.number + 1);
  }
  const double part =
      static_cast<double>(calls - before.calls) / static_cast<double>(after->calls - before.calls);
  return static_cast<double>(before.number + 1) + part * static_cast<double>(after->number - before.number);
}

std::vector<double> visits_per_turn(const Cycle& outer, const Cycle& inner) {
  constexpr size_t kMostTurns = 256;
  const std::vector<Visit>& turns = outer.visits->kept;
  std::vector<double> counts;
  for (size_t i = 1; i < std::min(turns.size(), kMostTurns); ++i) {
    counts.push_back((visits_by(inner, turns[i].calls) - visits_by(inner, turns[i - 1].calls)) /
                     static_cast<double>(turns[i].number - turns[i - 1].number));
  }
  return counts;
}

bool are_many_empty(std::span<const double> counts) {
  return 4 * std::ranges::count_if(counts, [](double count) { return count < 0.5; }) > std::ssize(counts);
}

Levels list_levels(std::span<const Cycle> cycles, const Cycle& longest) {
  const trace::Window loop{longest.second().end_ns, longest.last().end_ns};
  Levels levels;
  for (const Cycle& cycle : cycles) {
    const int64_t shared_ns = loop.clamp(cycle.last().end_ns) - loop.clamp(cycle.first().end_ns);
    // With few turns, what lies between each two of them may still span under half of the time.
    const double turns = visits_by(longest, cycle.last().calls) - visits_by(longest, cycle.first().calls);
    if (shared_ns < longest.usual_ns / 2 && turns < static_cast<double>(longest.count() - 2)) continue;
    // Bursts are no turns: the lines of an input script, or an evaluation once the loop is under way.
    const bool is_lesser =
        cycle.usual_ns < longest.usual_ns / 20 || visits_by(longest, cycle.first().calls) >= kFewestSteps;
    const bool is_inside = cycle.visits->outer_count >= longest.count();
    if (is_inside || !is_lesser || !are_many_empty(visits_per_turn(cycle, longest))) {
      levels[cycle.count()].push_back(cycle);
    }
  }
  for (auto& [count, level] : levels) {
    std::ranges::stable_sort(level, {}, [](const Cycle& cycle) { return cycle.last().calls; });
  }
  return levels;
}

}  // namespace strait::analysis::steps
