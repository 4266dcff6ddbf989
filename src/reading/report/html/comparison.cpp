// The pages of `strait diff`: two runs side by side, or the scaling of several.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/output_file.h"
#include "base/units.h"
#include "reading/report/html/html.h"
#include "reading/report/html/parts.h"
#include "reading/report/html/plot.h"
#include "reading/report/sections.h"

namespace strait::report {
namespace {

using namespace html;
using analysis::Scaling;

constexpr std::string_view kKind = "comparison";
constexpr size_t kMostFunctions = 12;

// Both axes are logarithmic, so that the ideal is a straight line.
std::string draw_speed_up(const Scaling& scaling) {
  constexpr double kLeft = 56;
  constexpr double kTop = 12;
  constexpr double kWidth = 470;
  constexpr double kHeight = 240;
  constexpr std::array<Colour, 2> kColours{{{"blue", "measured"}, {"grey", "ideal"}}};
  const bool adds_ranks = scaling.runs.back().efficiency.has_value();
  double least = 1;
  double most = 2;
  for (const Scaling::Run& run : scaling.runs) {
    least = std::min(least, run.speed_up);
    most = std::max({most, run.speed_up, run.ideal_speed_up});
  }
  const auto y_of = [&](double speed_up) {
    return kTop + kHeight * std::log(most / speed_up) / std::log(most / least);
  };
  std::string markup = rectangle("well", kLeft, kTop, kWidth, kHeight);
  for (const double speed_up : {1.0, most}) {
    markup += label(kLeft - 8, y_of(speed_up) + 4, fmt::format("{:.3g}", speed_up), "end");
  }
  std::string measured;
  std::string ideal;
  std::string points;
  for (size_t i = 0; i < scaling.runs.size(); ++i) {
    const Scaling::Run& run = scaling.runs[i];
    const double x =
        kLeft + kWidth * (adds_ranks
                              ? std::log(run.ideal_speed_up) / std::log(scaling.runs.back().ideal_speed_up)
                              : static_cast<double>(i) / static_cast<double>(scaling.runs.size() - 1));
    measured += fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', x, y_of(run.speed_up));
    ideal += fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', x, y_of(run.ideal_speed_up));
    points += rectangle("blue", x - 4, y_of(run.speed_up) - 4, 8, 8,
                        fmt::format("{}: speed-up {:.2f}", run.totals.folder, run.speed_up)) +
              label(x, kTop + kHeight + 18, format_count(run.totals.world_size), "middle");
  }
  markup +=
      fmt::format(R"(<path class="stroke grey" d="{}"/><path class="stroke blue" d="{}"/>)", ideal, measured);
  return section("Speed-up", "Over the first run, by the number of ranks.",
                 svg(kLeft + kWidth + 30, kTop + kHeight + 24, markup + points) + legend(kColours));
}

std::string draw_excesses(const Scaling& scaling) {
  std::vector<Bar> rows;
  for (const Scaling::Function& function :
       std::span(scaling.functions).first(std::min(scaling.functions.size(), kMostFunctions))) {
    const int64_t time_ns = function.times_ns.back();
    rows.push_back(
        {function.name,
         {static_cast<double>(time_ns - function.excess_ns), static_cast<double>(function.excess_ns)},
         {format_duration(function.excess_ns)}});
  }
  constexpr std::array<Colour, 2> kColours{{{"blue", "if it scaled"}, {"red", "excess"}}};
  return section("Functions that stop scaling", "The mean time of a rank in the last run.",
                 bars({"", "excess"}, rows, kColours));
}

std::string draw_steps_of(const analysis::RunTotals& run) {
  return run.steps ? draw_steps("Step times of " + run.folder, *run.steps) : "";
}

}  // namespace

void write_html(const Comparison& comparison, const fs::path& path) {
  const Heading heading{kKind,
                        comparison.before.folder + " and " + comparison.after.folder,
                        {{format_duration(comparison.before.run_ns), "before"},
                         {format_duration(comparison.after.run_ns), "after"}}};
  write_output(path, page(heading, section("What changed", "", preformatted(render_text(comparison))) +
                                       draw_steps_of(comparison.before) + draw_steps_of(comparison.after)));
}

void write_html(const Scaling& scaling, const fs::path& path) {
  const Scaling::Run& last = scaling.runs.back();
  Heading heading{kKind, title_of(scaling), {{fmt::format("{:.2f}", last.speed_up), "speed-up"}}};
  if (last.efficiency) {
    heading.figures.push_back({fmt::format("{:.0f}%", 100 * *last.efficiency), "efficiency"});
  }
  write_output(path, page(heading, side_by_side(draw_speed_up(scaling), draw_excesses(scaling)) +
                                       section("Runs", "", preformatted(render_text(scaling)))));
}

}  // namespace strait::report
