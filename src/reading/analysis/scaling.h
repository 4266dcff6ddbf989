// How a program's time changes with the number of its ranks, and which code keeps it from changing as it
// should.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/diff.h"

namespace strait::analysis {

struct Scaling {
  struct Run {
    RunTotals totals;
    double speed_up = 1;  // over the first run
    double ideal_speed_up = 1;
    std::optional<double> efficiency;  // nothing when all runs have the same number of ranks
  };
  // A traced call, or the own time of a sampled function.
  struct Function {
    std::string name;
    std::string place;              // of a sampled function's hottest line
    std::vector<int64_t> times_ns;  // by run; the mean of a rank
    int64_t excess_ns = 0;          // in the last run, over what it would take if it scaled
  };

  bool is_weak = false;             // the problem grows with the ranks
  std::vector<Run> runs;            // fewest ranks first
  std::vector<Function> functions;  // those with an excess, the largest first
};

Scaling study_scaling(std::vector<RunTotals> runs, bool is_weak);

}  // namespace strait::analysis
