// How `strait run` reaches the ranks when it cannot put their launcher into the command of mpirun or srun.
// Each rank starts with libstrait-start.so in LD_AUDIT, which replaces the process with the launcher.
#pragma once

namespace strait::launch::start_hook {

inline constexpr const char* kLibrary = "libstrait-start.so";
// The words to put before the program's own. Each ends with kWordEnd, and %XX is a byte in hexadecimal.
inline constexpr const char* kLauncher = "_STRAIT_RANK_LAUNCHER";
inline constexpr char kWordEnd = '+';
// If it is set, only Slurm's task is replaced. A task's prolog and epilog get the same environment.
inline constexpr const char* kOnlySlurmTask = "_STRAIT_ONLY_SLURM_TASK";

}  // namespace strait::launch::start_hook
