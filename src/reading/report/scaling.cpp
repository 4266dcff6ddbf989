// The terminal and JSON views of three or more runs.
#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/units.h"
#include "reading/report/diff.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using analysis::Scaling;

constexpr size_t kMostFunctions = 8;

std::string render_runs(const Scaling& scaling) {
  const bool has_steps =
      std::ranges::all_of(scaling.runs, [](const Scaling::Run& run) { return run.totals.steps.has_value(); });
  Table table(">>>>><");
  table.add({"ranks", "time", "speed-up", "efficiency", has_steps ? "step" : ""});
  for (const auto& [totals, speed_up, ideal, efficiency] : scaling.runs) {
    table.add({format_count(totals.world_size), format_duration(totals.run_ns),
               fmt::format("{:.2f}", speed_up), efficiency ? fmt::format("{:.1f}%", 100 * *efficiency) : "-",
               has_steps && totals.steps ? format_duration(totals.steps->median_ns) : "", label_of(totals)});
  }
  return table.render();
}

std::string render_functions(const Scaling& scaling) {
  if (scaling.functions.empty()) return "\nNo function falls behind by more than 0.5% of the last run.\n";
  Table table(std::string(scaling.runs.size() + 2, '>') + '<');
  std::vector<std::string> cells{"excess", "share"};
  for (const Scaling::Run& run : scaling.runs) cells.push_back(format_count(run.totals.world_size, "rank"));
  table.add(cells);
  for (size_t i = 0; i < std::min(scaling.functions.size(), kMostFunctions); ++i) {
    const Scaling::Function& function = scaling.functions[i];
    cells = {format_duration(function.excess_ns),
             percent(function.excess_ns, scaling.runs.back().totals.run_ns)};
    for (const int64_t time_ns : function.times_ns) cells.push_back(format_duration(time_ns));
    cells.push_back(shortened(function.name, kLongestName));
    cells.push_back(shortened(function.place, kLongestName));
    table.add(cells);
  }
  return section_title("Functions that stop scaling (mean time of a rank; the excess is in the last run)") +
         table.render() + and_more(scaling.functions.size(), kMostFunctions);
}

}  // namespace

std::string title_of(const Scaling& scaling) {
  return !scaling.runs.back().efficiency ? "Runs of one size"
         : scaling.is_weak               ? "Weak scaling"
                                         : "Strong scaling";
}

std::string render_text(const Scaling& scaling) {
  return title_of(scaling) + '\n' + render_runs(scaling) + render_functions(scaling);
}

std::string render_json(const Scaling& scaling) {
  const auto write_run = [](json::Writer& list, const Scaling::Run& run) {
    list.item(json::object([&](json::Writer& out) {
      write_totals(out, run.totals);
      out.members({{"world_size", run.totals.world_size},
                   {"speed_up", json::Real{run.speed_up}},
                   {"efficiency", run.efficiency}});
    }));
  };
  const auto write_function = [](json::Writer& list, const Scaling::Function& function) {
    list.item({{"name", function.name},
               {"place", function.place},
               {"times_ns", function.times_ns},
               {"excess_ns", function.excess_ns}});
  };
  return json::text({{"scaling", scaling.is_weak ? "weak" : "strong"},
                     {"runs", json::lines(scaling.runs, write_run)},
                     {"functions", json::lines(scaling.functions, write_function)}}) +
         '\n';
}

}  // namespace strait::report
