// `strait run` takes one of two roles. Before a program it is that rank's launcher, and the last rank to end
// speaks for the job. Before mpirun it only claims the folder, inserts a launcher for each rank, and speaks
// at the end.
#include <fmt/core.h>
#include <unistd.h>

#include "analysis/problems.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/job_outputs.h"
#include "format/probe_environment.h"
#include "launch/job_launcher.h"
#include "launch/probe_setup.h"
#include "launch/rank.h"
#include "settings/flags.h"

namespace strait::cli {
namespace {

using launch::Command;
using launch::JobFolder;
using settings::Key;
using settings::Settings;

struct Outer {
  std::string job_id;
  fs::path folder;
};

void warn_about_settings(const Settings& settings, const Console& console) {
  for (const std::string& warning : settings.warnings()) console.warning(warning);
  for (const std::string& warning : launch::check_mpi_lists(settings)) console.warning(warning);
  if (console.shows(2)) write_to_stderr(render_settings(settings, settings::table(), SettingsForm::kBrief));
}

[[noreturn]] void run_unrecorded(const Command& command, const Error& error, bool tell,
                                 const Console& console) {
  if (tell)
    console.error(fmt::format("{}. The program runs without being recorded; name another folder with -o.",
                              error.what()));
  launch::replace_process(command);
}

class RankRun {
 public:
  RankRun(const Settings& settings, const Command& command, std::optional<Outer> outer)
      : settings_(settings), outer_(std::move(outer)), filter_(settings::make_rank_filter(settings)) {
    launch::Placement& placement = plan_.placement = launch::detect_placement();
    if (!placement.has_rank && filter_.custom_rank && !settings.text(Key::kJobId).empty()) {
      placement = {.slot = filter_.rank.value_or(0), .size = 0, .has_rank = true};
    }
    if (!settings.text(Key::kJobId).empty()) placement.job_id = settings.text(Key::kJobId);
    if (outer_) placement.job_id = outer_->job_id;
    plan_.command = command;
    tokens_ = {command, placement.has_rank ? std::optional(placement.slot) : std::nullopt,
               std::max<int64_t>(placement.size, 1), getpid(), unix_time_ns()};
    job_console_ = {static_cast<int>(settings.number(Key::kVerbose)), !filter_.prints()};
    console_ = job_console_;
    if (placement.has_rank) console_.label = fmt::format("strait [rank {}]", placement.slot);

    // With a custom variable no rank can tell which others are excluded, so those leave a marker instead.
    marks_skipped_ = filter_.custom_rank && placement.launcher_known;
    if (!filter_.custom_rank) plan_.recorded = filter_.output;
    const bool own_folder =
        !outer_ && expand_tokens(settings.text(Key::kOutputPath), tokens_, settings).varies_by_process;
    if (own_folder || (filter_.custom_rank && !marks_skipped_ && settings.text(Key::kJobId).empty())) {
      plan_.recorded.ranges = {{placement.slot, placement.slot}};
      marks_skipped_ = false;
    }
    const int64_t sharers = std::max<int64_t>(filter_.output.count(placement.size), 1);
    if (const uint64_t cap = settings.size_bytes(Key::kMaxSize))
      plan_.budget_bytes = std::max<uint64_t>(cap / static_cast<uint64_t>(sharers), 1);
  }

  [[noreturn]] void run() {
    // Ranks of an unknown launcher cannot count on another being there to speak.
    if (plan_.placement.launcher_known ? filter_.speaks_for_job() : true) {
      if (!outer_) warn_about_settings(settings_, job_console_);
      for (const std::string& warning : filter_.warnings) job_console_.warning(warning);
    }
    if (launch::check_runnable(plan_.command[0]) != 0) find_in_working_directory();
    if (!filter_.records()) console_.info(1, "not recorded, because of the rank filter");
    if (!filter_.records() && !marks_skipped_) launch::replace_process(plan_.command);

    std::optional<JobFolder> folder;
    launch::RankResult result;
    try {
      const JobFolder::Request request{plan_.placement.job_id, tokens_, plan_.placement.has_rank,
                                       plan_.placement.slot};
      folder = outer_ ? JobFolder::join(outer_->folder, request)
                      : JobFolder::claim(request, settings_, job_console_);
      result = filter_.records() ? launch::record_rank(plan_, folder->recording(), settings_, console_)
                                 : launch::skip_rank(plan_, folder->recording());
    } catch (const Error& error) {
      const bool speaks = plan_.recorded.ranges.empty() ? plan_.placement.first_on_node
                                                        : plan_.placement.slot == plan_.recorded.first() ||
                                                              !plan_.placement.launcher_known;
      run_unrecorded(
          plan_.command, error,
          folder ? launch::is_first_to_say(folder->recording(), format::probe_environment::kDiskTopic, speaks)
                 : speaks,
          console_);
    }
    launch::allow_interrupt();
    finish(*folder, result);
    launch::exit_like(result.end);
  }

 private:
  // `mpirun app` finds ./app, so `mpirun strait run app` should too.
  void find_in_working_directory() {
    const std::string local = "./" + plan_.command[0];
    const bool found = plan_.placement.launcher_known && launch::check_runnable(local) == 0;
    if (!found) launch::replace_process(plan_.command);
    plan_.command[0] = local;
  }

  // If the launcher does not say, MPI may have.
  [[nodiscard]] int64_t job_size(const JobFolder& folder) const {
    int64_t size = plan_.placement.size;
    if (size != 0) return size;
    try {
      for (const trace::Process& process :
           trace::open_recording(folder.path(), plan_.placement.slot).processes) {
        size = std::max(size, process.world_size);
      }
    } catch (const Error& error) {
      console_.error(error.what());
    }
    return size;
  }

  void finish(const JobFolder& folder, const launch::RankResult& result) {
    const int64_t slot = plan_.placement.slot;
    const int64_t size = job_size(folder);
    tokens_.pid = result.pid;
    if (filter_.records())
      JobOutputs(folder, settings_, tokens_, console_).write_for_rank(slot, plan_.recorded.count(size));
    if (outer_) return;

    // Where the size is unknown, every rank may be the last.
    const auto all_ended = [&] { return folder.all_ended(plan_.recorded, size, slot); };
    const bool merges = all_ended() && (folder.claim_merge() || size == 0);
    bool summarises = merges;
    if (!filter_.logs.ranges.empty() && plan_.recorded.count(size) > 1) {
      // The last rank may be one that must not print. Ranks leave MPI_Finalize together, so the first of
      // those that may print lingers for a moment instead.
      const bool speaks = slot == first_that_prints();
      for (int attempt = 0; speaks && attempt < 100 && !all_ended(); ++attempt) usleep(20'000);
      summarises = speaks && all_ended();
      if (speaks && !summarises) point_to_report(folder, "other ranks are still running");
    }
    if (merges || summarises) {
      JobOutputs(folder, settings_, tokens_, job_console_).write_for_job(summarises, merges);
    } else if ((result.end.signal != 0 || result.end.exit_code != 0) && !result.interrupted &&
               job_console_.shows(0) && launch::is_first_to_say(folder.recording(), "failure", false)) {
      // mpirun is about to kill the other ranks, and perhaps none will be left to summarise.
      point_to_report(
          folder, fmt::format("rank {} ended {}", slot,
                              result.end.signal != 0 ? "by " + analysis::signal_name(result.end.signal)
                                                     : fmt::format("with status {}", result.end.exit_code)));
    }
  }

  [[nodiscard]] int64_t first_that_prints() const {
    for (const auto& [first, last] : filter_.logs.ranges) {
      for (int64_t rank = first; rank <= std::min(last, plan_.placement.slot); ++rank) {
        if (plan_.recorded.contains(rank)) return rank;
      }
    }
    return -1;
  }

  void point_to_report(const JobFolder& folder, const std::string& reason) const {
    job_console_.info(0, fmt::format("{}. `strait report {}` shows what was recorded.", reason,
                                     shell_word(display_path(folder.path()))));
  }

  const Settings& settings_;
  std::optional<Outer> outer_;
  settings::RankFilter filter_;
  launch::RankPlan plan_;
  settings::TokenContext tokens_;
  Console job_console_;
  Console console_;  // labelled with the rank
  bool marks_skipped_ = false;
};

[[noreturn]] void run_job(const Settings& settings, const Command& command,
                          const std::vector<size_t>& programs) {
  const Console console{static_cast<int>(settings.number(Key::kVerbose))};
  // The ranks apply the filter. This only refuses a bad combination before the job starts.
  settings::make_rank_filter(settings);
  warn_about_settings(settings, console);
  if (launch::check_runnable(command[0]) != 0) launch::replace_process(command);

  const settings::TokenContext tokens{launch::program_at(command, programs[0]),
                                      {},
                                      launch::requested_ranks(command, programs),
                                      getpid(),
                                      unix_time_ns()};
  const JobFolder::Request request{launch::unique_job_id(), tokens};
  std::optional<JobFolder> folder;
  try {
    // A folder for each rank is for the ranks to make.
    if (!expand_tokens(settings.text(Key::kOutputPath), tokens, settings).varies_by_rank)
      folder = JobFolder::claim(request, settings, console);
  } catch (const Error& error) {
    run_unrecorded(command, error, true, console);
  }
  Command prefix{launch::own_executable(), kInsertedCommand,
                 std::string(settings::prefix_of(settings.flavour())), request.job_id,
                 folder ? folder->path() : "none"};
  for (std::string& flag : settings::as_flags(settings)) prefix.push_back(std::move(flag));
  prefix.emplace_back("--");
  const Command inserted = launch::insert_before(command, programs, prefix);
  console.info(1, "running " + shell_command(inserted));
  if (!folder) launch::replace_process(inserted);

  const format::RankEnd end = launch::Supervisor(inserted, {}).wait();
  launch::allow_interrupt();
  try {
    launch::collect(folder->recording(), "");
  } catch (const Error&) {
    // The ranks have told the user already, and their spools can be read where they are.
  }
  JobOutputs(*folder, settings, tokens, console).write_for_job(true, true);
  launch::exit_like(end);
}

}  // namespace

int run(Words words, settings::Flavour flavour, std::string_view command_name) {
  Settings settings(flavour);
  const settings::CommandLine line = settings::read_all_sources(words, settings);
  if (line.wants_help) {
    print(
        fmt::format("usage: mpirun ... {0} [flags] -- PROGRAM [ARGUMENTS]\n       {0} [flags] -- mpirun ... "
                    "PROGRAM [ARGUMENTS]\n\n"
                    "Records a program's MPI calls, prints a summary and writes a trace.\n\n{1}",
                    command_name, settings::describe_flags(flavour)));
    return 0;
  }
  if (line.command.empty())
    throw UsageError(fmt::format("no program was given. Usage: {} [flags] -- PROGRAM", command_name));
  if (launch::is_job_launcher(line.command[0])) {
    const std::vector<size_t> programs = launch::find_programs(line.command);
    if (!programs.empty()) run_job(settings, line.command, programs);
    Console{static_cast<int>(settings.number(Key::kVerbose))}.warning(
        fmt::format("cannot tell which program {0} starts, so only ranks on this host are recorded. Put `{1} "
                    "--` before the program "
                    "instead.",
                    line.command[0], command_name));
  }
  RankRun(settings, line.command, std::nullopt).run();
}

int run_inserted(Words words) {
  if (words.size() < 4)
    throw UsageError(fmt::format("{} is only for `strait run` to call.", kInsertedCommand));
  Settings settings(words[0] == settings::prefix_of(settings::Flavour::kRocm) ? settings::Flavour::kRocm
                                                                              : settings::Flavour::kStrait);
  const settings::CommandLine line = settings::read_flags(words.subspan(3), settings);
  if (line.command.empty()) throw UsageError("no program was given.");
  RankRun(settings, line.command,
          words[2] != "none" ? std::optional(Outer{words[1], words[2]}) : std::nullopt)
      .run();
}

}  // namespace strait::cli
