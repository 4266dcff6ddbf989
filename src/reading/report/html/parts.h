// The sections of a run's page. Each function returns markup, or nothing if it has nothing to show.
#pragma once

#include <array>
#include <string>

#include "reading/analysis/overview.h"
#include "reading/report/html/page.h"
#include "reading/report/report.h"

namespace strait::report::html {

struct Run : Subject {
  const analysis::Overview& overview;
  analysis::Grid grid;

  // Those of a row of the grid.
  [[nodiscard]] std::span<const analysis::RankProfile> ranks_of(size_t row) const {
    const auto rest = std::span(profile.ranks).subspan(row * grid.ranks_per_row);
    return rest.first(std::min(rest.size(), grid.ranks_per_row));
  }
};

// By analysis::Occupation.
inline constexpr std::array<Colour, analysis::kOccupations + 1> kOccupationColours{
    {{"blue", "point to point"},
     {"amber", "collectives"},
     {"violet", "one-sided"},
     {"pink", "files"},
     {"green", "GPU runtime"},
     {"grey", "other calls"},
     {"teal", "kernels"},
     {"red", "GPU copies"},
     {"pale", "own code"}}};

// An outline, over whichever colour the call has.
inline constexpr Colour kNeverReturned{"open", "never returned"};

// "rank 3", "ranks 0–127"
inline std::string name_ranks(int64_t first, int64_t last) {
  return first == last ? "rank " + std::to_string(first)
                       : "ranks " + std::to_string(first) + "–" + std::to_string(last);
}

// This one goes inside the finding's card.
std::string draw_code(const Run& run, const analysis::Finding& finding);
std::string draw_steps(std::string_view title, const analysis::Steps& steps);
std::string draw_rank_times(const Run& run);
std::string draw_traffic(const Run& run);
std::string draw_sizes(const Run& run);
std::string draw_timeline(const Run& run);
std::string draw_flames(const Run& run);
std::string draw_processes(const Run& run);
std::string draw_gpus(const Run& run);
std::string draw_storage(const Run& run);

}  // namespace strait::report::html
