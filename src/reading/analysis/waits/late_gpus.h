// A rank's kernel starts late if its host was late, or if its GPU had more to do or was slower at it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "reading/analysis/waits/blame.h"

namespace strait::analysis::waits {

// Says which it was, in the findings about ranks that reach NCCL or RCCL late.
void explain_late_gpus(const Evidence& evidence, const Blame& blame, std::vector<Finding>& findings);

// Sentences on what limits the waits that were found for those libraries.
std::vector<std::string> describe_gpu_unknowns(const Evidence& evidence, const Blame& blame);

const RankProfile& profile_of(const Evidence& evidence, int64_t rank);
// The ranks whose operations ran on a GPU that another's did too.
std::set<int64_t> find_sharing_ranks(const Evidence& evidence, const Blame& blame);

}  // namespace strait::analysis::waits
