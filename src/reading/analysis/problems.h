// Whether every rank is in the recording, and ran to its end.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "reading/analysis/profile.h"

namespace strait::analysis {

int64_t world_size_of(const trace::Recording& recording);

void add_launch_problems(const trace::Recording& recording, Profile& profile);

// One line for each distinct problem, with the ranks that have it: "ranks 0-2,5: ended by SIGTERM".
std::vector<std::string> describe_problems(const Profile& profile);

// The same for the warnings that the probes gave.
std::vector<std::string> describe_notices(const trace::Recording& recording);

// A sentence about the ranks that exited with a status other than 0, or nothing.
std::string describe_failure(const trace::Recording& recording);

std::string describe_ranks(const std::set<int64_t>& ranks);
// The same, to start a sentence.
std::string describe_ranks_first(const std::set<int64_t>& ranks);
std::string signal_name(int signal);

}  // namespace strait::analysis
