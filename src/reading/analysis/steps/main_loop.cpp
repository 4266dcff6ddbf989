// The nodes that repeat throughout the longest loop fall into levels, by their numbers of visits. The rarest
// level is the step, unless it only interrupts a more frequent one, as a checkpoint does.
#include "reading/analysis/steps/main_loop.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reading/analysis/steps/cycles.h"

namespace strait::analysis::steps {
namespace {

// Whether the level comes after every so many steps. A loop with a fixed number of inner iterations makes the
// same calls, so this goes by what people choose: a round number of steps, or a long epoch.
bool is_periodic_event(const Cycle& outer, const Cycle& inner, std::span<const double> counts) {
  constexpr int64_t kShortestPeriod = 4;
  const int64_t period = std::llround(median<double>({counts.begin(), counts.end()}));
  const bool is_exact = std::ssize(inner.visits->kept) == inner.count();
  const double doubt = is_exact ? 0 : std::max(1.5, static_cast<double>(period) / 20);
  const auto excess = [&](double count) { return count - static_cast<double>(period); };
  // The run may start and end in the middle of a period.
  if (period < kShortestPeriod || excess(visits_by(inner, outer.first().calls)) > doubt ||
      excess(counts.back()) > doubt || std::ranges::any_of(counts.first(counts.size() - 1), [&](double c) {
        return std::abs(excess(c)) > doubt;
      })) {
    return false;
  }
  // A burst of posted messages, of writes or of launches is no steps, and nor is one phase of a step.
  constexpr int64_t kLongestLaunchNs = 50'000;
  const trace::Function& function = *inner.visits->function;
  const bool is_burst =
      function.at.has(format::FieldKind::kRequest) || function.is(format::Topic::kFile) ||
      (function.is(format::Operation::kLaunch) && inner.usual_ns / inner.count() < kLongestLaunchNs);
  const bool is_in_one_call = inner.visits->outer_count >= outer.count();
  if (is_burst || inner.usual_ns < outer.usual_ns / 20 * (is_in_one_call ? 12 : 5)) return false;
  return inner.count() / outer.count() != period || inner.count() % outer.count() != 0 || period % 5 == 0 ||
         period >= 4 * outer.count();
}

// How sure it is that a level only interrupts a cycle.
enum class Relation : uint8_t { kNone, kUnclear, kPeriodic, kSurrounded };

Relation relate(const Level& level, const Cycle& inner, bool was_cut_short) {
  const std::vector<double> counts = visits_per_turn(level.back(), inner);
  if (are_many_empty(counts)) return Relation::kNone;
  // An inner loop cannot both start before its outer loop's calls and end after them, unless it is cut short.
  const bool surrounds = std::ranges::all_of(level, [&](const Cycle& cycle) {
    return inner.first().end_ns <= cycle.first().since_ns && inner.last().calls > cycle.last().calls;
  });
  if (surrounds && !was_cut_short) return Relation::kSurrounded;
  if (is_periodic_event(level.back(), inner, counts)) return Relation::kPeriodic;
  return surrounds ? Relation::kUnclear : Relation::kNone;
}

// A loop's condition is tested once more than its body runs. A run that is cut short looks the same.
bool is_condition_of(const Level& level, const Level& body) {
  return std::ranges::all_of(level, [&](const Cycle& test) {
    return test.first().calls < body.back().first().calls &&
           body.back().first().calls < test.second().calls && body.back().last().calls < test.last().calls;
  });
}

// Some calls are made in most steps but not in all, such as those that the first leaves out.
Levels::const_iterator every_step(const Levels& levels, Levels::const_iterator level) {
  const int64_t count = level->first;
  auto most = level;
  for (auto other = level; other != levels.end() && other->first < 2 * count; ++other) {
    const auto is_beside = [&](const Cycle& cycle) { return 2 * cycle.visits->outer_count < count; };
    if (std::ranges::any_of(other->second, is_beside)) most = other;
  }
  const auto body = levels.find(most->first - 1);
  return body != levels.end() && is_condition_of(most->second, body->second) ? body : most;
}

// The count of the outermost cycle that the level interrupts, and of several the one that takes the most
// time. It is the level's own count if there is none, and 0 if that cannot be told.
int64_t find_interrupted(const Levels& levels, const Level& level, bool was_cut_short) {
  Relation surest = Relation::kNone;
  std::map<int64_t, int64_t> times_ns;  // by count
  for (auto other = levels.lower_bound(2 * level.back().count()); other != levels.end(); ++other) {
    for (const Cycle& inner : other->second) {
      const Relation relation = relate(level, inner, was_cut_short);
      if (relation > surest) times_ns.clear();
      surest = std::max(surest, relation);
      if (relation != surest || times_ns.contains(inner.visits->outer_count)) continue;
      times_ns[inner.count()] = std::max(times_ns[inner.count()], inner.usual_ns);
    }
  }
  if (surest <= Relation::kUnclear) return surest == Relation::kNone ? level.back().count() : 0;
  int64_t most_ns = 0;
  for (const auto& [count, time_ns] : times_ns) most_ns = std::max(most_ns, time_ns);
  return std::ranges::find_if(times_ns, [&](const auto& each) { return each.second >= most_ns / 2; })->first;
}

// Goes from the level to ever more frequent ones. The end if it cannot be told which is the step.
Levels::const_iterator descend(const Levels& levels, Levels::const_iterator level, bool was_cut_short) {
  while (level != levels.end()) {
    const auto whole = every_step(levels, level);
    // A lone node may be one stretch of work, which several kinds of rarer calls have broken up.
    const bool is_sure = whole->first > level->first && whole->second.size() > 1;
    int64_t count = is_sure ? whole->first : find_interrupted(levels, level->second, was_cut_short);
    if (count == level->first) count = whole->first;
    if (count != 0 && count <= level->first) return levels.find(count);
    level = levels.find(count);
  }
  return level;
}

const Level* find_step(const Levels& levels, bool was_cut_short) {
  for (auto start = levels.begin(); start != levels.end(); ++start) {
    const auto level = descend(levels, start, was_cut_short);
    if (level != levels.end() && level->first >= kFewestSteps) return &level->second;
    if (level == levels.end() || level->second.size() > 1) break;
  }
  return nullptr;
}

// A solver may do its first step over again, and then the calls at the head of its loop lack only the second
// turn.
bool repeats_first_turn(const Levels& levels, const Cycle& step) {
  const auto heads = levels.find(step.count() - 1);
  return heads != levels.end() && std::ranges::any_of(heads->second, [&](const Cycle& head) {
           return head.first().calls < step.first().calls && head.second().calls > step.second().calls &&
                  visits_by(step, head.last().calls) >= static_cast<double>(step.count() - 1);
         });
}

// Rare calls on a later line than the last regular one, such as a checkpoint's, end the step that came before
// them.
void add_trailing_calls(std::span<const Visits> nodes, const Cycle& step, std::vector<Steps::End>& ends) {
  std::map<int64_t, int64_t> later_ns;  // by step
  for (const Visits& node : nodes) {
    if (node.count() >= step.count() || node.kept.front().end_ns > step.last().end_ns ||
        !is_on_later_line(node, *step.visits)) {
      continue;
    }
    for (const Visit& visit : node.kept) {
      const auto next = std::ranges::upper_bound(ends, visit.end_ns, {}, &Steps::End::time_ns);
      if (next - ends.begin() < 2 || (next != ends.end() && next->step != next[-1].step + 1)) continue;
      later_ns[next[-1].step] = std::max(later_ns[next[-1].step], visit.end_ns);
    }
  }
  for (const auto& [number, end_ns] : later_ns) {
    const auto end = std::ranges::lower_bound(ends, number, {}, &Steps::End::step);
    const int64_t start_ns = std::max(end->time_ns - step.usual_ns / step.count(), end[-1].time_ns);
    end->time_ns = end_ns;
    if (end[-1].step != number - 1) ends.insert(end, {number - 1, start_ns});
  }
}

// The first step takes in that many more visits.
Steps steps_of(const Visits& visits, int64_t start_ns, int64_t repeats) {
  std::map<int64_t, int64_t> ends_ns{{-1, start_ns}};
  for (const std::vector<Visit>* known : {&visits.kept, &visits.longest}) {
    for (const Visit& visit : *known) {
      const int64_t step = visit.number - repeats;
      if (step >= 0) ends_ns.insert({{step - 1, visit.since_ns}, {step, visit.end_ns}});
    }
  }
  Steps steps{.function = visits.function->name, .site = visits.site};
  for (const auto& [step, end_ns] : ends_ns) steps.ends.push_back({step, end_ns});
  return steps;
}

}  // namespace

std::optional<Steps> find_main_loop(std::span<const Visits> nodes, const trace::Window& calls,
                                    bool was_cut_short) {
  const std::vector<Cycle> cycles = list_cycles(nodes);
  const Cycle* longest = find_longest(cycles);
  if (longest == nullptr) return {};
  const Levels levels = list_levels(cycles, *longest);
  const Level* level = find_step(levels, was_cut_short);
  if (level == nullptr) return {};

  const Cycle& step = level->back();
  int64_t start_ns = step.first().since_ns;
  for (auto other = levels.lower_bound(step.count() / 2); other != levels.end(); ++other) {
    for (const Cycle& cycle : other->second) start_ns = std::min(start_ns, cycle.first().since_ns);
  }
  const int64_t end_ns = step.last().end_ns;
  const bool has_rival = std::ranges::any_of(cycles, [&](const Cycle& cycle) {
    const bool is_apart = cycle.last().end_ns <= start_ns || cycle.first().end_ns > end_ns;
    return is_apart && cycle.count() >= kFewestSteps && cycle.usual_ns > step.usual_ns / 2;
  });
  const bool is_minor = end_ns - start_ns < (calls.end_ns - calls.start_ns) / 10 ||
                        end_ns - step.first().end_ns < (calls.end_ns - end_ns) / 2;
  if (has_rival || is_minor) return {};
  Steps steps = steps_of(*step.visits, start_ns, repeats_first_turn(levels, step) ? 1 : 0);
  add_trailing_calls(nodes, step, steps.ends);
  return steps;
}

}  // namespace strait::analysis::steps
