#pragma once

#include "reading/trace/recording.h"

namespace strait::exports {

// The bytes of records of calls that would take as long to convert as this recording does. That is more than
// its own if it has sampled stacks: a sample is one record, and becomes a slice for each frame that is new.
uint64_t cost_in_record_bytes(const trace::Recording& recording);

}  // namespace strait::exports
