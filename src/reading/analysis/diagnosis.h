// What a recording says about the run: who caused which wait, what it cost, and what cannot be known.
// docs/analysis.md defines each figure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/finding.h"
#include "reading/analysis/steps/steps.h"
#include "reading/analysis/waits/clocks.h"

namespace strait::analysis {

// Each from 0 to 1. The last is the product of the other two.
struct Efficiency {
  double load_balance = 0;
  double communication = 0;
  double parallel = 0;
};

struct RankTimes {
  int64_t rank = 0;
  int64_t useful_ns = 0;    // outside MPI
  int64_t no_core_ns = 0;   // the part of that in which it waited for a core
  int64_t waited_ns = 0;    // inside MPI, for a rank that had not arrived yet
  int64_t caused_ns = 0;    // the waits of all ranks that go back to this one
  int64_t critical_ns = 0;  // on the critical path
};

// The chain of work that decided how long the run took.
struct CriticalPath {
  struct Leg {
    int64_t rank = 0;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
  };
  static constexpr size_t kMostLegs = 1000;

  int64_t length_ns = 0;  // 0 when it cannot be known
  // In order of time. Where there would be too many, each stands for a slice of the run, and has the rank
  // that held the path for most of it.
  std::vector<Leg> legs;
  // Every rank's part, from which the path can be cut shorter. These are the exact legs if `slice_ns` is 0,
  // and else one for each slice and rank, which starts with the slice.
  std::vector<Leg> shares;
  int64_t slice_ns = 0;
};

// Who was waiting for whom where the logs of an unfinished job end.
struct Hang {
  struct Wait {
    int64_t rank = 0;
    int64_t for_rank = 0;
  };

  std::vector<std::string> lines;  // sentences, the cause first; empty when nobody was waiting
  std::vector<Wait> waits;
  std::vector<int64_t> cycle;        // each waits for the next, and the last for the first
  std::vector<int64_t> missing;      // waited for, and waiting for nobody
  bool was_making_progress = false;  // ranks were waiting, but no longer than usual, so there is no hang
};

struct Diagnosis {
  bool healthy = false;
  bool has_failed = false;        // some rank exited with a status other than 0
  std::string verdict;            // one sentence
  std::vector<Finding> findings;  // costliest first
  Hang hang;
  std::optional<Steps> steps;
  // Whether the efficiency and the critical path are of the steady steps. Otherwise they are of the window,
  // or of the time between MPI_Init and MPI_Finalize.
  bool is_of_steady_steps = false;
  std::optional<Efficiency> efficiency;
  std::vector<RankTimes> ranks;  // those that joined an MPI job, in order
  CriticalPath critical_path;
  // How far apart the clocks of two hosts may still be: 0 on one host, and nothing if it is not known.
  std::optional<int64_t> clock_uncertainty_ns = 0;
  std::vector<std::string> unknowns;  // sentences
};

struct Examination {
  Profile profile;
  Diagnosis diagnosis;
};

// Aligns the clocks too, as align_clocks does. In a team every worker calls this, and only the leader needs
// the locations, or gets the result.
Examination examine(trace::Recording& recording, std::span<const trace::Location> locations,
                    const Console& console = {}, const parallel::Team& team = {}, const Focus& focus = {});

}  // namespace strait::analysis
