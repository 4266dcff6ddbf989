#pragma once

#include <span>

#include "reading/analysis/steps/steps.h"
#include "reading/analysis/waits/rank_reader.h"

namespace strait::analysis {

// Gives each slow step the rank whose extra work explains it, if there is one.
void name_slow_ranks(Steps& steps, std::span<const waits::RankSummary> summaries, size_t recorded_ranks);

}  // namespace strait::analysis
