#pragma once

#include "reading/trace/recording.h"

namespace strait::trace {

// A log shows only that its process ran until its last record. This moves Process::end_ns on to what
// the launchers know: the end of the rank, or now if it still runs, or else the launcher's last sign of life.
void extend_to_ends_of_ranks(Recording& recording);

// Whether the slot's launcher has started, and has not been heard of for so long that its node must be gone.
// `beat_ns` is the most time that a live one leaves between two signs of life.
bool is_launcher_lost(const fs::path& folder, int64_t slot, int64_t beat_ns);

}  // namespace strait::trace
