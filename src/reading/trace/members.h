// The members of a process's communicators, in their own order. Events name world ranks, so few readers need
// this, and a Recording that held it for every process would grow with the square of the ranks.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "reading/trace/recording.h"

namespace strait::trace {

struct RankRun {
  int64_t first;
  int64_t stride;
  int64_t count;
};

// The process's own group, and the other one of an intercommunicator.
using Groups = std::array<std::vector<RankRun>, 2>;

// By identity. It lacks NCCL's communicators, and those whose definitions can no longer be read.
std::map<uint64_t, Groups> read_groups(const Process& process);

// A member of another job is negative.
std::vector<int64_t> world_ranks(const std::vector<RankRun>& group);

}  // namespace strait::trace
