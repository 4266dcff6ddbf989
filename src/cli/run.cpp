#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/instrument.h"
#include "cli/run_roles.h"
#include "recording/launch/job_launcher.h"
#include "settings/flags.h"

namespace strait::cli {

using settings::Flavour;
using settings::Settings;

Console console_for(const Settings& settings) {
  return {.verbosity = static_cast<int>(settings.number(settings::Key::kVerbose))};
}

void warn_about_settings(const Settings& settings, const launch::LayerSetup& layers, const Console& console) {
  for (const std::string& warning : settings.warnings()) console.warning(warning);
  for (const std::string& warning : layers.warnings) console.warning(warning);
  if (console.shows(2)) write_to_stderr(render_settings(settings, settings::table(), SettingsForm::kBrief));
}

void say_unrecorded(const Error& error, const Console& console) {
  const char* cure =
      dynamic_cast<const InstallationError*>(&error) != nullptr
          ? "install Strait again, whole and at a path without a colon. If srun or mpirun copied "
            "it there, put `strait run --` before that command"
          : "name another folder with -o or STRAIT_TMPDIR";
  console.error(fmt::format("{}. The program runs without being recorded; {}.", error.what(), cure));
}

int run(Words words, Flavour flavour, std::string_view command_name) {
  launch::survive(SIGPIPE);
  adopt_instrumented_programs(words);
  Settings settings(flavour);
  if (command_name == "rocprof-sys-sample") {
    settings.derive(settings::Key::kUseSampling, "true");
    settings.derive(settings::Key::kUseProcessSampling, "true");
  }
  const settings::CommandLine line = settings::read_all_sources(words, settings);
  if (line.wants_help) {
    print(
        fmt::format("usage: mpirun ... {0} [flags] -- PROGRAM [ARGUMENTS]\n"
                    "       {0} [flags] -- mpirun ... PROGRAM [ARGUMENTS]\n\n"
                    "Records a program's MPI calls and GPU work, prints a summary and writes a trace.\n\n{1}",
                    command_name, settings::describe_flags(flavour)));
    return 0;
  }
  if (line.command.empty()) {
    throw UsageError(fmt::format("no program was given. Usage: {} [flags] -- PROGRAM", command_name));
  }
  if (const std::optional<size_t> launcher = launch::find_job_launcher(line.command)) {
    if (launch::can_reach_ranks(line.command, *launcher)) {
      run_job(settings, line.command, launch::find_programs(line.command, *launcher));
    }
    console_for(settings).warning(
        fmt::format("cannot tell which program {} starts, so only ranks on this host are recorded. "
                    "Put `{} --` before the program instead.",
                    line.command[*launcher], command_name));
  }
  run_rank(settings, line.command, std::nullopt);
}

int run_inserted(Words words) {
  launch::survive(SIGPIPE);
  if (words.size() < 4) {
    throw UsageError(fmt::format("{} is only for `strait run` to call.", kInsertedCommand));
  }
  Settings settings(words[0] == settings::prefix_of(Flavour::kRocm) ? Flavour::kRocm : Flavour::kStrait);
  OuterRun outer{.job_id = words[1]};
  if (words[2] != kNoSharedFolder) outer.folder = words[2];
  const settings::CommandLine line = settings::read_flags(words.subspan(3), settings);
  if (line.command.empty()) throw UsageError("no program was given.");
  run_rank(settings, line.command, outer);
}

}  // namespace strait::cli
