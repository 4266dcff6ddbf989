// `strait instrument` makes a plan, and either stores it in a copy of the program or goes on as `strait run`.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "job/run.h"
#include "recording/instrument/survey.h"

namespace strait::job {

enum class Listing : uint8_t { kAvailable, kInstrumented, kExcluded, kOverlapping };

struct InstrumentOptions {
  instrument::Selection selection;
  std::optional<std::string> copy;  // empty for the usual name
  std::vector<std::string> environment;
  std::set<Listing> listings;
  bool lists_modules = false;  // and not their functions
  bool simulates = false;
  bool forces = false;  // the copy replaces any file
  std::vector<std::string> warnings;
  launch::Command rank_words;  // the command of Strait's with which a rank makes its own plan
};

// Each is NAME=VALUE, and joins this process's environment where that lacks it.
void set_defaults(const std::vector<std::string>& assignments);

// If any word names an instrumented copy, its functions will be recorded, and the variables that it stores
// join this process's environment where that lacks them.
void adopt_instrumented_programs(std::span<const std::string> words);

// Returns whether the command is now to be recorded, which it is not after a listing or a copy. Before a
// launcher, it runs the job itself.
bool instrument_command(const settings::Settings& settings, const launch::Command& command,
                        const InstrumentOptions& options);

// For the rank of such a job.
void instrument_rank(const InsertedRank& rank, const InstrumentOptions& options);

}  // namespace strait::job
