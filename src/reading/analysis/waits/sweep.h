// This folder works out who waited for whom, and whose own work is to blame. A RankReader takes a rank's
// endpoints from its stream (../endpoints), matching.h pairs them into waits, blame.h follows each wait back
// to its origin, and late_ranks.h and hang.h put the result into words. A layer that the stream understands
// needs nothing here but its advice, in late_ranks.cpp. A new kind of wait is a Wait::Kind.
//
// A sweep reads all ranks of a job side by side, in order of time, and keeps only what is in flight.
// In each round the ranks that are not ahead read a batch. Sends go to the worker that owns their receiver,
// which matches them. Collectives and waits go to the leader. The rounds depend on the recording alone, so
// the result is the same for any number of threads and workers.
#pragma once

#include <memory>
#include <vector>

#include "reading/analysis/waits/clock_fit.h"
#include "reading/analysis/waits/matching.h"
#include "reading/parallel/team.h"

namespace strait::analysis::waits {

class Blamer;

struct Sweep {
  const Job& job;
  Purpose purpose;
  const parallel::Team& team;
  Progress* progress;
  // Each of these may be null.
  Links* links;    // gets the crossings that this worker finds
  Blamer* blamer;  // the leader's gets all the waits
  // By index into Recording::processes. Those that are given are fed the calls, so that nothing is decoded
  // twice. One that grows too large to be kept beside all others is dropped.
  std::vector<std::unique_ptr<ProcessPass>>* sums;
};

// Whole at the leader only.
struct SweepResult {
  std::vector<RankSummary> summaries;  // by member
  std::vector<Endpoint> unreceived;
  std::vector<Endpoint> mismatch;  // see OpenCollectives
};

SweepResult run(const Sweep& sweep);

}  // namespace strait::analysis::waits
