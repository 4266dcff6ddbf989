// A cause of lost time, with what it cost and what to change.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reading/analysis/profile.h"
#include "reading/trace/symbols.h"

namespace strait::analysis {

struct Finding {
  std::string id;       // "late_sender"
  int64_t rank = -1;    // the one that caused it; -1 when all ranks do alike
  int64_t cost_ns = 0;  // summed over the ranks that pay it
  std::string function;
  uint32_t site = 0;  // where that rank calls the function; an index into Recording::sites
  std::string summary;
  std::vector<std::string> evidence;
  std::string advice;
};

// What findings are worked out from.
struct Evidence {
  const trace::Recording& recording;
  const Profile& profile;
  std::span<const trace::Location> locations;
};

}  // namespace strait::analysis
