#pragma once

#include "reading/analysis/diagnosis.h"
#include "reading/analysis/waits/sweep.h"

namespace strait::analysis::waits {

// A rank waits for another only if that one's log shows no answer, so a job that was merely stopped while it
// ran has no cycle.
Hang find_hang(const Evidence& evidence, const Job& job, const SweepResult& result);

}  // namespace strait::analysis::waits
