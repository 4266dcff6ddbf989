// How a team divides a recording. Every worker has read all of its tables, so an id means the same to each.
#pragma once

#include <vector>

#include "reading/analysis/profile.h"
#include "reading/analysis/tally.h"

namespace strait::analysis {

// The processes of one rank stay together, and the workers' shares are in order of rank.
std::vector<const trace::Process*> own_processes(const trace::Recording& recording,
                                                 const parallel::Team& team);

// The same for workers that see the same. They may not while the job runs.
uint64_t fingerprint(const trace::Recording& recording);

// Adds the other workers' sums to the leader's.
void gather_profile(const trace::Recording& recording, const parallel::Team& team, Profile& profile);

void gather_tallies(const parallel::Team& team, std::vector<Tally>& tallies);

}  // namespace strait::analysis
