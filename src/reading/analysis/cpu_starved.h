// The finding cpu_starved: ranks or threads that could have run, and had no core.
#pragma once

#include <map>
#include <optional>

#include "reading/analysis/finding.h"

namespace strait::analysis {

struct CoreLosses {
  std::map<int64_t, int64_t> by_rank_ns;
  int64_t passed_on_ns = 0;  // the waits of other ranks that follow from those
  int64_t total_ns = 0;      // the time of all ranks
};

// Whether that much time without a core is more than any machine's housekeeping takes.
bool is_starvation(int64_t lost_ns, int64_t total_ns);

std::optional<Finding> explain_starvation(const Evidence& evidence, const CoreLosses& losses);

}  // namespace strait::analysis
