// Sees a program through from its start to its outputs, which takes both the launcher and the readers.
//
// `strait run` takes one of two roles. Before a program it is that rank's launcher, and the last rank to end
// speaks for the job. Before mpirun it only claims the folder, inserts a launcher for each rank, and speaks
// at the end.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "recording/launch/supervisor.h"
#include "settings/settings.h"

namespace strait::job {

// What the `strait run` before mpirun hands to the launchers that it inserts.
struct OuterRun {
  std::string job_id;
  std::optional<fs::path> folder;  // empty when each rank has a folder of its own
};

// Takes the role that the command calls for. `command_name` is Strait's own, for messages.
[[noreturn]] void record(const settings::Settings& settings, const launch::Command& command,
                         std::string_view command_name);

// The words that run_job puts after kInsertedCommand, read back. Throws UsageError.
struct InsertedRank {
  settings::Settings settings;
  OuterRun outer;
  launch::Command command;
};
InsertedRank read_inserted(std::span<const std::string> words);

[[noreturn]] void run_rank(const settings::Settings& settings, const launch::Command& command,
                           const std::optional<OuterRun>& outer);
// `programs` are the indices of the programs in the launcher's command, or none if a file lists them.
// `first_words` are a command of Strait's that each rank goes through before it becomes a launcher.
[[noreturn]] void run_job(const settings::Settings& settings, const launch::Command& command,
                          const std::vector<size_t>& programs, const launch::Command& first_words = {});

Console console_for(const settings::Settings& settings);
void warn_about_settings(const settings::Settings& settings, const Console& console);
void say_unrecorded(const Error& error, const Console& console);

}  // namespace strait::job
