// Reads all ranks of a job side by side, in order of time, and keeps only what is in flight.
//
// In each round the ranks that are not ahead read a batch. Sends go to the worker that owns their receiver,
// which matches them. Collectives and waits go to the leader. The rounds depend on the recording alone, so
// the result is the same for any number of threads and workers.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "reading/analysis/waits/clock_fit.h"
#include "reading/analysis/waits/matching.h"
#include "reading/parallel/team.h"

namespace strait::analysis::waits {

class Blamer;

struct Sweep {
  const Roster& roster;
  std::span<const Role> roles;
  Purpose purpose;
  const parallel::Team& team;
  Progress* progress;
  // Each of these may be null.
  Links* links;    // gets the crossings that this worker finds
  Blamer* blamer;  // the leader's gets all the waits
  // By index into Recording::processes. Those that are given are fed the calls, so that nothing is decoded
  // twice. One that grows too large to be kept beside all others is dropped.
  std::vector<std::unique_ptr<ProcessSums>>* sums;
};

// Whole at the leader only.
struct Remains {
  std::vector<Life> lives;  // by member
  std::vector<End> unreceived;
};

Remains run(const Sweep& sweep);

}  // namespace strait::analysis::waits
