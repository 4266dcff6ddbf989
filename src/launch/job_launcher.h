// Reads the command lines of mpirun, mpiexec and srun far enough to find the programs that they start.
#pragma once

#include <cstddef>
#include <vector>

#include "launch/supervisor.h"

namespace strait::launch {

bool is_job_launcher(const std::string& program);

// The index of each program in the command: several for `a : b`. Empty when they cannot all be found, as when
// they are listed in a file.
std::vector<size_t> find_programs(const Command& command);

// The program at `index` with its arguments.
Command program_at(const Command& command, size_t index);

// The sum of the -n options, or 1 if there is none.
int64_t requested_ranks(const Command& command, const std::vector<size_t>& programs);

Command insert_before(Command command, const std::vector<size_t>& programs, const Command& prefix);

}  // namespace strait::launch
