#include "reading/analysis/causes/occasions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "reading/analysis/steps/steps.h"

namespace strait::analysis::causes {
namespace {

// What holds for each step of a range. Arrivals that were merged are spread evenly over their steps.
struct PerStep {
  double arrivals = 0;
  double cost_ns = 0;
};

struct Spread {
  int64_t before_ns = 0;  // the first step
  int64_t after_ns = 0;   // the last
  int64_t late_steps = 0;
  int64_t top_step = 0;
  int64_t top_ns = 0;
};

int64_t cost_of(const Claim& claim, int64_t cost_ns) {
  return scaled(cost_ns, claim.cost_ns, claim.account->cost_ns);
}

// The steps with some arrival, and more than this cost.
double count_steps(const std::map<int64_t, PerStep>& from_step, double least_ns) {
  double count = 0;
  for (auto next = from_step.begin(); next != from_step.end();) {
    const auto& [step, each] = *next++;
    const double share = std::min(each.arrivals, 1.0);
    if (next != from_step.end() && each.cost_ns > least_ns * share) {
      count += share * static_cast<double>(next->first - step);
    }
  }
  return count;
}

Spread spread_over(const Steps& steps, std::span<const Claim> claims, int64_t cost_ns) {
  Spread spread;
  const trace::Window loop = steps.loop();
  std::map<int64_t, PerStep> from_step;  // at first, what changes there
  for (const Claim& claim : claims) {
    for (const Arrivals& arrivals : claim.account->arrivals) {
      const int64_t own_ns = cost_of(claim, arrivals.cost_ns);
      const std::optional<int64_t> first = steps.step_at(arrivals.first_ns);
      const std::optional<int64_t> last = steps.step_at(arrivals.last_ns);
      const bool is_early = arrivals.first_ns <= loop.start_ns;
      if (!first && !last && is_early == (arrivals.last_ns <= loop.start_ns)) {
        (is_early ? spread.before_ns : spread.after_ns) += own_ns;
        continue;
      }
      const int64_t from = first.value_or(steps.first());
      const int64_t to = last.value_or(steps.last()) + 1;
      for (const auto& [step, sign] : {std::pair(from, 1.0), std::pair(to, -1.0)}) {
        from_step[step].arrivals +=
            sign * static_cast<double>(arrivals.count) / static_cast<double>(to - from);
        from_step[step].cost_ns += sign * static_cast<double>(own_ns) / static_cast<double>(to - from);
      }
    }
  }
  PerStep sum;
  for (auto& [step, each] : from_step) {
    each = sum = {sum.arrivals + each.arrivals, sum.cost_ns + each.cost_ns};
    if (std::llround(each.cost_ns) <= spread.top_ns) continue;
    spread.top_step = step;
    spread.top_ns = std::llround(each.cost_ns);
  }
  // Somebody is always a little late, and that is not counted.
  const double mean_ns = static_cast<double>(cost_ns - spread.before_ns - spread.after_ns) /
                         std::max(count_steps(from_step, 0), 1.0);
  spread.late_steps = std::llround(count_steps(from_step, mean_ns / 10));
  return spread;
}

bool is_nearly_all(int64_t part_ns, int64_t whole_ns) { return part_ns >= whole_ns - whole_ns / 5; }

void place_in_steps(const Evidence& evidence, std::span<const Claim> claims, int64_t cost_ns,
                    Occasions& occasions) {
  const Steps& steps = *evidence.steps;
  const Spread spread = spread_over(steps, claims, cost_ns);
  if (is_nearly_all(spread.before_ns, cost_ns)) {
    occasions.when = "during start-up";
  } else if (is_nearly_all(spread.after_ns, cost_ns)) {
    occasions.when = "after the last step";
  } else if (is_nearly_all(spread.top_ns, cost_ns)) {
    occasions.when = fmt::format("in step {}", spread.top_step);
  } else if (spread.late_steps != 0) {
    occasions.when =
        fmt::format("in {} of {}", format_count(spread.late_steps), format_count(steps.count(), "step"));
  }
  const bool stands_out = spread.top_ns >= cost_ns / 4 && spread.top_ns * steps.count() >= 4 * cost_ns;
  if (stands_out) {
    const trace::Window times = steps.times_of(spread.top_step, spread.top_step);
    occasions.evidence = fmt::format(
        "Step {} has {}% of the cost, and takes {} where most take {}. `{}` shows it.", spread.top_step,
        scaled(100, spread.top_ns + cost_ns / 200, cost_ns), format_duration(times.end_ns - times.start_ns),
        format_duration(steps.median_ns), export_command(evidence.recording, spread.top_step));
  } else if (spread.before_ns >= cost_ns / 10 && !is_nearly_all(spread.before_ns, cost_ns)) {
    occasions.evidence =
        fmt::format("{}% of the cost is in start-up.", scaled(100, spread.before_ns, cost_ns));
  }
}

}  // namespace

Occasions find_occasions(const Evidence& evidence, std::span<const Claim> claims) {
  int64_t cost_ns = 0;
  for (const Claim& claim : claims) cost_ns += claim.cost_ns;
  if (cost_ns == 0) return {};
  const auto worst_ns = [](const Claim& claim) { return cost_of(claim, claim.account->worst_cost_ns); };
  const Claim& claim = *std::ranges::max_element(claims, {}, worst_ns);
  Occasion worst{claim.account->worst_start_ns, claim.account->worst_end_ns};
  Occasions occasions;
  if (evidence.steps != nullptr) {
    worst.step = evidence.steps->step_at(worst.end_ns);
    place_in_steps(evidence, claims, cost_ns, occasions);
  } else if (worst_ns(claim) > cost_ns / 2) {
    occasions.evidence =
        fmt::format("One wait has {}% of the cost. `{}` shows it.", scaled(100, worst_ns(claim), cost_ns),
                    export_command(evidence.recording, trace::Window{worst.start_ns, worst.end_ns}));
  }
  occasions.worst = worst;
  return occasions;
}

}  // namespace strait::analysis::causes
