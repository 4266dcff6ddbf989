// The findings late_sender, late_receiver and collective_imbalance.
#pragma once

#include "reading/analysis/finding.h"
#include "reading/analysis/waits/blame.h"

namespace strait::analysis::waits {

std::vector<Finding> explain_waits(const Evidence& evidence, const Blame& blame, int64_t total_ns);

}  // namespace strait::analysis::waits
