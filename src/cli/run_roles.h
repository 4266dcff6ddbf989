// `strait run` takes one of two roles. Before a program it is that rank's launcher, and the last rank to end
// speaks for the job. Before mpirun it only claims the folder, inserts a launcher for each rank, and speaks
// at the end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "recording/launch/layers.h"
#include "recording/launch/supervisor.h"
#include "settings/settings.h"

namespace strait::cli {

// What the `strait run` before mpirun hands to the launchers that it inserts.
struct OuterRun {
  std::string job_id;
  std::optional<fs::path> folder;  // empty when each rank has a folder of its own
};
inline constexpr const char* kNoSharedFolder = "none";

[[noreturn]] void run_rank(const settings::Settings& settings, const launch::Command& command,
                           const std::optional<OuterRun>& outer);
// `programs` are the indices of the programs in the launcher's command, or none if a file lists them.
// `first_words` are a command of Strait's that each rank goes through before it becomes a launcher.
[[noreturn]] void run_job(const settings::Settings& settings, const launch::Command& command,
                          const std::vector<size_t>& programs, const launch::Command& first_words = {});

Console console_for(const settings::Settings& settings);
void warn_about_settings(const settings::Settings& settings, const launch::LayerSetup& layers,
                         const Console& console);
void say_unrecorded(const Error& error, const Console& console);

}  // namespace strait::cli
