// Decides when the collector looks at which thread for sleep.
//
// A thread that is followed closely gets a look in every period, and fewer as a sleep goes on. When the user
// asked for real time, every thread is. By default only the main thread is, and a few that make traced calls.
// The others take turns, and all looks together keep to a share of one core, however costly the host makes
// them. Fewer looks make the samples coarser, and do not change their total.
//
// For whoever collects. No library may be unloaded meanwhile.
#pragma once

#include <cstdint>

namespace strait::sampling {

bool has_something_to_look_for();

// At the closely followed threads whose look is due. Returns the boot time at which the next one is.
int64_t look_closely(int64_t now_ns);

// Once in each kLogPeriodNs.
void look_at_others(int64_t now_ns);

}  // namespace strait::sampling
