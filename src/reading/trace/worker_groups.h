// Finds the processes that NCCL or RCCL ties together, and a numbering under which no two of them are one
// rank.
#pragma once

#include <vector>

#include "reading/trace/recording.h"

namespace strait::trace {

// What the ranks of a group go by, best first.
enum class Numbering : uint8_t { kVariables, kSlots, kCommunicator, kOrder };

// Workers that are known to be of one job. Groups with the same numbering and `job` may be of one job too.
struct WorkerGroup {
  Numbering numbering;
  uint64_t job;
  int64_t size;                                       // of the job
  std::vector<std::pair<int64_t, Process*>> members;  // with their ranks
};

// The latest that RANK and WORLD_SIZE said, or null.
const format::RankClaim* claim_by_variables(const Process& process);
// One of its functions of NCCL or RCCL, or null.
const Function* find_gpu_collective(const Process& process);
inline bool is_in_larger_job(const Process& process) { return process.world_size > 1; }
// How many ranks the launcher of the process's slot knew of.
int64_t slots_in_job(const Recording& recording, const Process& process);

// Leaves out those that MPI has numbered. The processes are in the order of their starts.
std::vector<WorkerGroup> group_by_communicators(Recording& recording);

}  // namespace strait::trace
