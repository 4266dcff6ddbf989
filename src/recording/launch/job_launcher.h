// Reads the command lines of mpirun, mpiexec and srun far enough to find the programs that they start.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "recording/launch/process.h"

namespace strait::launch {

// The command of Strait's that insert_before's callers put before each program. Not for users, so it may
// change.
inline constexpr const char* kInsertedCommand = "_rank";

// The index of the launcher: first, or behind a wrapper such as `env` or `timeout`.
std::optional<size_t> find_job_launcher(const Command& command);

// The index of each program in the command: several for `a : b`. Empty when they cannot all be found, as when
// they are listed in a file.
std::vector<size_t> find_programs(const Command& command, size_t launcher);

// Whether insert_before can put a launcher into each rank.
bool can_reach_ranks(const Command& command, size_t launcher);

// The program at `index` with its arguments.
Command program_at(const Command& command, size_t index);

// The sum of the -n options, or 1 if there is none.
int64_t requested_ranks(const Command& command);

// The command with which each rank starts as `prefix` followed by its program. If the launcher copies the
// programs to the nodes or reads them from a file, they stay as they are, and start_hook/ adds the prefix.
// Throws InstallationError.
Command insert_before(Command command, const std::vector<size_t>& programs, const Command& prefix);

}  // namespace strait::launch
