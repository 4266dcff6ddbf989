// How long each step took.
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "reading/report/html/parts.h"
#include "reading/report/html/plot.h"

namespace strait::report::html {
namespace {

using analysis::Steps;

constexpr int64_t kMostColumns = 260;
constexpr double kLeft = 76;
constexpr double kTop = 8;
constexpr double kWidth = 1054;
constexpr double kHeight = 120;
constexpr std::array<Colour, 4> kColours{
    {{"blue", "steady"}, {"grey", "warm-up"}, {"red", "slow"}, {"pale", "the longest of several steps"}}};

std::string describe(const Steps::Stretch& stretch) {
  if (stretch.count == 1) return fmt::format("step {}: {}", stretch.first, format_duration(stretch.mean_ns));
  return fmt::format("steps {} to {}: {} on average, {} at most", stretch.first,
                     stretch.first + stretch.count - 1, format_duration(stretch.mean_ns),
                     format_duration(stretch.longest_ns));
}

}  // namespace

std::string draw_steps(std::string_view title, const Steps& steps) {
  const std::vector<Steps::Stretch> series = steps.series(kMostColumns);
  // A first step may take a thousand times as long as the others, and would flatten them.
  int64_t top_ns = 1;
  for (const Steps::Stretch& stretch : series) {
    if (stretch.first >= steps.first() + steps.warm_up) top_ns = std::max(top_ns, stretch.longest_ns);
  }
  top_ns = std::max(top_ns + top_ns / 10, steps.median_ns + steps.median_ns / 2);
  const auto height_of = [&](int64_t time_ns) {
    return kHeight * static_cast<double>(std::min(time_ns, top_ns)) / static_cast<double>(top_ns);
  };
  std::string markup = rectangle("well", kLeft, kTop, kWidth, kHeight) +
                       label(kLeft - 6, kTop + 4, format_duration(top_ns), "end") +
                       label(kLeft - 6, kTop + kHeight, "0", "end");
  const double width = kWidth / static_cast<double>(series.size());
  const size_t labelled = (series.size() + 11) / 12;
  for (size_t i = 0; i < series.size(); ++i) {
    const Steps::Stretch& stretch = series[i];
    const double x = kLeft + width * static_cast<double>(i);
    const bool is_slow = std::ranges::any_of(steps.slow, [&](const Steps::Slow& slow) {
      return slow.step >= stretch.first && slow.step < stretch.first + stretch.count;
    });
    const auto add_column = [&](const Colour& colour, int64_t time_ns) {
      markup += rectangle(colour.name, x, kTop + kHeight - height_of(time_ns), 0.85 * width,
                          height_of(time_ns), describe(stretch));
    };
    if (stretch.count > 1) add_column(kColours[is_slow ? 2 : 3], stretch.longest_ns);
    const bool is_warm_up = stretch.first < steps.first() + steps.warm_up;
    add_column(kColours[is_warm_up ? 1 : is_slow && stretch.count == 1 ? 2 : 0], stretch.mean_ns);
    if (i % labelled == 0) {
      markup += label(x + 0.425 * width, kTop + kHeight + 16, format_count(stretch.first), "middle");
    }
  }
  return section(title,
                 fmt::format("{}, of which a steady one takes {}.", format_count(steps.count(), "step"),
                             format_duration(steps.median_ns)),
                 svg(kLeft + kWidth + 8, kTop + kHeight + 20, markup) +
                     legend(std::span(kColours).first(steps.count() > kMostColumns ? 4 : 3)));
}

}  // namespace strait::report::html
