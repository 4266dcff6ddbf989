// `strait kernel profile`, which is also `rocprof-compute profile`.
#pragma once

#include <optional>
#include <vector>

#include "base/files.h"
#include "cli/commands.h"
#include "kernels/workload.h"
#include "recording/launch/supervisor.h"

namespace strait::cli {

enum class Vendor : uint8_t { kAny, kAmd, kNvidia };

struct ProfileOptions {
  settings::Flavour flavour;
  std::vector<std::string> flags;  // as they were given
  launch::Command command;
  fs::path folder;
  Vendor vendor = Vendor::kAny;
  std::vector<std::string> blocks;  // empty for the default
  bool with_bandwidth_analysis = false;
  std::string included;  // regular expressions
  std::string excluded;
  std::string launches;  // "1-3,7-7", counted from 1; empty for all
  bool counts_by_shape = true;
  bool chose_launches = false;
  bool is_verbose = false;
  bool is_dry_run = false;
};

// Throws UsageError.
ProfileOptions parse_profile_options(Words words, settings::Flavour flavour);

// How the counters are collected on this host. NVIDIA's take one run of the program, AMD's one for each pass.
struct Collector {
  std::optional<counters::Workload> amd_gpu;
  std::string rocprof;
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

int profile_kernels(Words words, settings::Flavour flavour);
// What `strait kernel profile -- mpirun ...` inserts before each program. Not for users, so it may change.
int profile_inserted(Words words);

}  // namespace strait::cli
