#include "reading/analysis/steps/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "reading/analysis/finding.h"

namespace strait::analysis {
namespace {

using End = Steps::End;

constexpr size_t kMostSlowSteps = 10;
constexpr int64_t kLeastSlowNs = 5'000'000;

int64_t end_of(const std::vector<End>& ends, int64_t step) {
  const auto after = std::ranges::lower_bound(ends, step, {}, &End::step);
  if (after == ends.end()) return ends.back().time_ns;
  if (after == ends.begin()) return after->time_ns;
  const End& before = after[-1];
  return before.time_ns +
         scaled(after->time_ns - before.time_ns, step - before.step, after->step - before.step);
}

// Those whose start and end are both known.
std::vector<Steps::Slow> measured_steps(const Steps& steps) {
  std::vector<Steps::Slow> measured;
  for (size_t i = 1; i < steps.ends.size(); ++i) {
    const End& end = steps.ends[i];
    const End& before = steps.ends[i - 1];
    if (end.step == before.step + 1) measured.push_back({end.step, end.time_ns - before.time_ns});
  }
  return measured;
}

int64_t median_ns(std::vector<Steps::Slow> measured) {
  const auto middle = measured.begin() + (std::ssize(measured) - 1) / 2;
  std::ranges::nth_element(measured, middle, {}, &Steps::Slow::duration_ns);
  return middle->duration_ns;
}

std::string export_command(const trace::Recording& recording, const std::string& flags) {
  const std::vector<std::string> words{"strait", "export", display_path(recording.folder)};
  return fmt::format("{} {}", shell_command(words), flags);
}

}  // namespace

std::optional<int64_t> Steps::step_at(int64_t time_ns) const {
  const auto after = std::ranges::lower_bound(ends, time_ns, {}, &End::time_ns);
  if (after == ends.begin() || after == ends.end()) return {};
  const End& before = after[-1];
  return after->step -
         scaled(after->step - before.step, after->time_ns - time_ns, after->time_ns - before.time_ns);
}

trace::Window Steps::times_of(int64_t from_step, int64_t to_step) const {
  return {end_of(ends, from_step - 1), end_of(ends, to_step)};
}

std::vector<Steps::Stretch> Steps::series(int64_t most) const {
  const int64_t width = (count() + most - 1) / most;
  std::vector<Stretch> stretches;
  for (int64_t step = first(); step <= last(); step += width) {
    const int64_t length = std::min(width, last() - step + 1);
    const trace::Window times = times_of(step, step + length - 1);
    const int64_t mean_ns = (times.end_ns - times.start_ns) / length;
    stretches.push_back({step, length, mean_ns, mean_ns});
  }
  for (const Slow& measured : measured_steps(*this)) {
    int64_t& longest_ns = stretches[(measured.step - first()) / width].longest_ns;
    longest_ns = std::max(longest_ns, measured.duration_ns);
  }
  return stretches;
}

std::optional<Steps> summarise(Steps steps, const trace::Window& window) {
  std::erase_if(steps.ends, [&](const End& end) { return window.clamp(end.time_ns) != end.time_ns; });
  if (steps.ends.size() < 2) return {};
  std::vector<Steps::Slow> measured = measured_steps(steps);
  if (measured.empty()) {
    steps.median_ns = steps.series(1).front().mean_ns;
    return steps;
  }

  const int64_t usual_ns = median_ns(measured);
  for (const Steps::Slow& step : measured) {
    const bool is_early = step.step == steps.warm_up && step.step < steps.count() / 4;
    if (!is_early || step.duration_ns - usual_ns <= usual_ns / 2) break;
    ++steps.warm_up;
  }
  measured.erase(measured.begin(), measured.begin() + steps.warm_up);
  steps.median_ns = measured.empty() ? usual_ns : median_ns(measured);

  const trace::Window steady = steps.steady();
  const int64_t least_excess_ns =
      std::max({steps.median_ns, kLeastSlowNs, (steady.end_ns - steady.start_ns) / 100});
  std::erase_if(measured,
                [&](const auto& step) { return step.duration_ns - steps.median_ns < least_excess_ns; });
  std::ranges::stable_sort(measured, std::greater(), &Steps::Slow::duration_ns);
  measured.resize(std::min(measured.size(), kMostSlowSteps));
  steps.slow = std::move(measured);
  return steps;
}

std::string export_command(const trace::Recording& recording, int64_t step) {
  return export_command(recording, fmt::format("--steps {}", step));
}

std::string export_command(const trace::Recording& recording, const trace::Window& window) {
  constexpr int64_t kMs = 1'000'000;
  return export_command(recording,
                        fmt::format("--from {}ms --to {}ms", window.start_ns / kMs, window.end_ns / kMs + 1));
}

}  // namespace strait::analysis
