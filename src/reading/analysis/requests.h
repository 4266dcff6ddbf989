#pragma once

#include <vector>

#include "reading/trace/call.h"

namespace strait::analysis {

struct OpenRequest {
  const trace::Process* process;
  const trace::Function* started_by;
  uint32_t site;
  trace::Event event;  // the call or the note that started it
};

// The requests that were open where the log ends, or at its first gap, oldest first. It takes a pass over the
// process.
std::vector<OpenRequest> find_open_requests(const trace::Process& process);

}  // namespace strait::analysis
