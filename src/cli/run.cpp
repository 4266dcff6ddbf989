#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "job/instrument.h"
#include "job/run.h"
#include "recording/launch/layers.h"
#include "settings/flags.h"

namespace strait::cli {

using settings::Flavour;
using settings::Settings;

namespace {

// The other flags of rocprof-sys-python select among traced Python functions, which Strait samples.
std::vector<std::string> as_run_of_python(Words words, Settings& settings) {
  if (words.empty()) return {};
  const bool has_flags = words[0].starts_with('-');
  const auto separator = has_flags ? std::ranges::find(words, "--") : words.begin();
  std::vector<std::string> result;
  for (auto word = words.begin(); word != separator; ++word) {
    if (is_listed("-c --config", *word) && word + 1 != separator) {
      result.push_back("--config=" + *++word);
    } else if (is_listed("-h --help", *word)) {
      result.push_back(*word);
    } else if (word->starts_with('-')) {
      settings.note_unsupported(*word);
    }
  }
  if (separator == words.end()) return result;
  const std::string named = environment("PYTHON_EXECUTABLE");
  result.insert(result.end(), {"--", named.empty() ? "python3" : named});
  result.insert(result.end(), separator + (has_flags ? 1 : 0), words.end());
  return result;
}

}  // namespace

int run(Words words, Flavour flavour, std::string_view command_name) {
  launch::survive(SIGPIPE);
  job::adopt_instrumented_programs(words);
  Settings settings(flavour);
  if (command_name == "rocprof-sys-sample") {
    settings.derive(settings::Key::kUseSampling, "true");
    settings.derive(settings::Key::kUseProcessSampling, "true");
  }
  const bool is_python = command_name == "rocprof-sys-python";
  if (is_python) settings.derive(settings::Key::kUseSampling, "true");
  const std::vector<std::string> python =
      is_python ? as_run_of_python(words, settings) : std::vector<std::string>();
  const settings::CommandLine line = settings::read_all_sources(is_python ? python : words, settings);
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
