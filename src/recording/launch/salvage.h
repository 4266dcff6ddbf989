// Finishes the work of a launcher that was killed, or that could not write to the output folder.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace strait::launch {

// Hydra ends a job by sending SIGKILL to each rank's process group, with no warning. This moves to a session
// of its own, sleeps on the spool's lock, and finishes the copy if the launcher dies holding it.
void keep_logs(const fs::path& spool_path);

// The same for a launcher that is about to exit. This waits for as long as these processes, or any that
// record, run.
void keep_logs_of_orphans(const fs::path& spool_path, const std::vector<pid_t>& orphans);

struct Collected {
  int finished = 0;
  int in_use = 0;
  std::vector<fs::path> recordings;
};

// Moves what launchers left on this host into their recordings: one of them, or all if it is empty.
Collected collect(const fs::path& recording, const std::string& temporary_folder);

}  // namespace strait::launch
