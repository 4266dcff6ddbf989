// One run of the program, under the collector for NVIDIA or under rocprofv3.
#pragma once

#include <optional>

#include "kernels/profile/profile.h"
#include "kernels/profile/rocprofv3.h"
#include "kernels/workload.h"
#include "recording/launch/supervisor.h"

namespace strait::counters {

// How the counters are collected on this host. NVIDIA's take one run of the program, AMD's one for each pass.
struct Collector {
  std::optional<Workload> amd_gpu;
  Rocprofv3 rocprof;
  std::vector<std::vector<std::string>> runs;  // the counters of each
};

// Throws Error.
Collector choose_collector(const ProfileOptions& options);

struct RunResult {
  format::RankEnd end;
  bool was_interrupted = false;
  bool is_empty = false;  // rocprofv3 saw no kernel, so further runs are in vain

  [[nodiscard]] bool succeeded() const { return !was_interrupted && end.signal == 0 && end.exit_code == 0; }
};

// Runs a command to its end. Another may follow, unless this one was interrupted.
RunResult supervise(const launch::Command& command, const launch::Variables& variables);

// Runs the program once, and leaves that run's counters in `folder`, which exists.
RunResult collect_run(const Collector& collector, size_t run, const ProfileOptions& options,
                      const fs::path& folder);

}  // namespace strait::counters
