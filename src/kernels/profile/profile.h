// Collects a program's kernel counters: finds the workload's folder, and runs the program or the whole job as
// often as the counters need. A vendor's way of collecting them is two branches in collectors.cpp: one plans
// the runs, and one makes a run.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "recording/launch/process.h"
#include "settings/settings.h"

namespace strait::counters {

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

// Returns the exit status, or ends as the program did.
int profile_kernels(const ProfileOptions& options);

// Before mpirun, profile_kernels puts this before each program:
//   strait kernel kInsertedCommand PREFIX FOLDER RUN COUNT, and then COUNT flags
[[noreturn]] void profile_rank(const ProfileOptions& options, const fs::path& root, size_t run);

}  // namespace strait::counters
