// `strait run` before mpirun, mpiexec or srun.
#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "job/hang_watch.h"
#include "job/job_outputs.h"
#include "job/run.h"
#include "recording/format/masked_command.h"
#include "recording/launch/job_launcher.h"
#include "recording/launch/placement.h"
#include "recording/launch/probe_setup.h"
#include "recording/launch/salvage.h"
#include "settings/flags.h"

namespace strait::job {
namespace {

using launch::Command;
using launch::JobFolder;
using settings::Settings;

constexpr const char* kNoSharedFolder = "none";

Command rank_launcher(const Settings& settings, Command words, const std::string& job_id,
                      const std::string& folder) {
  words.insert(words.begin(), launch::own_executable());
  words.insert(words.end(), {launch::kInsertedCommand, std::string(settings::prefix_of(settings.flavour())),
                             job_id, folder});
  for (std::string& flag : settings::as_flags(settings)) words.push_back(std::move(flag));
  words.emplace_back("--");
  return words;
}

bool is_strait(const std::string& program) {
  const std::string name = fs::path(program).filename();
  return name == "strait" || name == "rocprof-sys-run" || name == "rocprof-sys-sample" ||
         name == "rocprof-sys-instrument" || name == "rocprof-sys-python";
}

void collect_killed_ranks(const JobFolder& folder, const Console& console) {
  try {
    launch::collect(folder.recording(), "");
  } catch (const Error& error) {
    // The ranks have told the user already, and their spools can be read where they are.
    console.info(1, error.what());
  }
}

}  // namespace

InsertedRank read_inserted(std::span<const std::string> words) {
  using settings::Flavour;
  if (words.size() < 4) {
    throw UsageError(fmt::format("{} is only for `strait run` to call.", launch::kInsertedCommand));
  }
  Settings settings(words[0] == settings::prefix_of(Flavour::kRocm) ? Flavour::kRocm : Flavour::kStrait);
  OuterRun outer{.job_id = words[1]};
  if (words[2] != kNoSharedFolder) outer.folder = words[2];
  const settings::CommandLine line = settings::read_flags(words.subspan(3), settings);
  if (line.command.empty()) throw UsageError("no program was given.");
  return {settings, outer, line.command};
}

void run_job(const Settings& settings, const Command& command, const std::vector<size_t>& programs,
             const Command& first_words) {
  const Console console = console_for(settings);
  warn_about_settings(settings, console);
  if (launch::check_runnable(command[0]) != 0) launch::replace_process(command);
  if (!programs.empty() && is_strait(command[programs[0]])) {
    console.warning(fmt::format(
        "Strait is on both sides of {}, so the one before it is ignored, with its flags.", command[0]));
    launch::replace_process(command);
  }

  const Command shown = programs.empty() ? command : launch::program_at(command, programs[0]);
  const settings::TokenContext tokens{.command = format::masked_words(shown),
                                      .size = launch::requested_ranks(command),
                                      .pid = getpid(),
                                      .launch_unix_ns = unix_time_ns()};
  const JobFolder::Request request{launch::unique_job_id(), tokens};
  const auto with_launchers = [&](const std::string& folder) {
    Command changed = launch::insert_before(command, programs,
                                            rank_launcher(settings, first_words, request.job_id, folder));
    console.info(1, "running " + shell_command(format::masked_words(changed)));
    return changed;
  };
  JobFolder folder;
  Command whole;
  try {
    if (expand_tokens(settings.text(settings::Key::kOutputPath), tokens, settings).varies_by_rank) {
      launch::replace_process(with_launchers(kNoSharedFolder));
    }
    folder = JobFolder::claim(request, settings, console);
    whole = with_launchers(folder.path());
  } catch (const Error& error) {
    say_unrecorded(error, console);
    launch::replace_process(command);
  }
  const format::RankEnd end = launch::Supervisor(whole, {}).wait();
  launch::allow_interrupt();
  if (folder.release_if_unused() || !folder.holds_recorded_rank()) {
    console.info(0, fmt::format("no rank was recorded in {}", display_path(folder.path())));
    launch::exit_like(end);
  }
  collect_killed_ranks(folder, console);
  JobOutputs(folder, settings, tokens, console).write_for_job({.summary = true, .files = true});
  const bool was_hung = launch::has_been_said(folder.recording(), launch::kAbortTopic);
  launch::exit_like(was_hung ? format::RankEnd{.exit_code = kHungStatus} : end);
}

}  // namespace strait::job
