#pragma once

#include "reading/trace/recording.h"

namespace strait::trace {

// A log shows only that its process ran until its last record. This moves Process::end_ns on to what
// the launchers know: the end of the rank, or now if it still runs, or else the launcher's last sign of life.
void extend_to_ends_of_ranks(Recording& recording);

}  // namespace strait::trace
