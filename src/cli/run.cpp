#include <fmt/core.h>

#include "cli/commands.h"
#include "job/instrument.h"
#include "job/run.h"
#include "recording/launch/layers.h"
#include "settings/flags.h"

namespace strait::cli {

using settings::Flavour;
using settings::Settings;

int run(Words words, Flavour flavour, std::string_view command_name) {
  launch::survive(SIGPIPE);
  job::adopt_instrumented_programs(words);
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
  launch::apply_mode(settings);
  job::record(settings, line.command, command_name);
}

int run_inserted(Words words) {
  launch::survive(SIGPIPE);
  const job::InsertedRank rank = job::read_inserted(words);
  job::run_rank(rank.settings, rank.command, rank.outer);
}

}  // namespace strait::cli
