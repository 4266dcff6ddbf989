// Puts a culprit into words.
#pragma once

#include <string>
#include <vector>

#include "reading/analysis/causes/culprits.h"
#include "reading/analysis/finding.h"

namespace strait::analysis::causes {

Cause cause_of(const Culprit& culprit, int64_t excess_ns);

// "chemistry (wrap.f90:14)"
std::string name_of(const Culprit& culprit);

// What the time goes on, and how the ranks compare. `rank` is the latest one.
std::vector<std::string> describe(const Culprit& culprit, int64_t rank);

// Whether it is plain work, of which the other ranks do as much at other times.
bool is_staggered(const Culprit& culprit, int64_t rank, int64_t excess_ns);

// `who` is late: "rank 1".
std::string advice_for(const Culprit& culprit, const std::string& who);

}  // namespace strait::analysis::causes
