#include "job/run.h"

#include <fmt/core.h>

#include "recording/launch/job_launcher.h"
#include "settings/render.h"

namespace strait::job {

using settings::Settings;

Console console_for(const Settings& settings) {
  return {.verbosity = static_cast<int>(settings.number(settings::Key::kVerbose))};
}

void warn_about_settings(const Settings& settings, const Console& console) {
  for (const std::string& warning : settings.warnings()) console.warning(warning);
  if (console.shows(2)) {
    write_to_stderr(settings::render(settings, settings::table(), settings::Form::kBrief));
  }
}

void say_unrecorded(const Error& error, const Console& console) {
  const char* cure =
      dynamic_cast<const InstallationError*>(&error) != nullptr
          ? "install Strait again, whole and at a path without a colon. If srun or mpirun copied "
            "it there, put `strait run --` before that command"
          : "name another folder with -o or STRAIT_TMPDIR";
  console.error(fmt::format("{}. The program runs without being recorded; {}.", error.what(), cure));
}

void record(const Settings& settings, const launch::Command& command, std::string_view command_name) {
  if (const std::optional<size_t> launcher = launch::find_job_launcher(command)) {
    if (launch::can_reach_ranks(command, *launcher)) {
      run_job(settings, command, launch::find_programs(command, *launcher));
    }
    console_for(settings).warning(
        fmt::format("cannot tell which program {} starts, so only ranks on this host are recorded. "
                    "Put `{} --` before the program instead.",
                    command[*launcher], command_name));
  }
  run_rank(settings, command, std::nullopt);
}

}  // namespace strait::job
