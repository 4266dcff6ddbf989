// The processes that a rank's program leaves running, as `app &` and daemons do. They go on recording, or may
// yet begin to, so their spool must outlast the launcher.
#pragma once

#include <sys/types.h>

#include <vector>

namespace strait::launch {

// Makes them children of this process. Call it before the program starts.
void adopt_orphans();

// Collects those that have ended, which would otherwise stay zombies. It leaves the `own` children alone.
void reap_orphans(const std::vector<pid_t>& own);

// Those that still run. Helpers of the program that end with it get a moment to do so.
std::vector<pid_t> list_orphans(const std::vector<pid_t>& own);

// For a process that is not their parent.
void wait_for_end_of(const std::vector<pid_t>& orphans);

}  // namespace strait::launch
