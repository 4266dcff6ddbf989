// `strait run` before a program: the launcher of one rank.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "job/hang_report.h"
#include "job/hang_watch.h"
#include "job/instrument.h"
#include "job/job_outputs.h"
#include "job/run.h"
#include "reading/trace/process_ends.h"
#include "recording/format/masked_command.h"
#include "recording/format/probe_environment.h"
#include "recording/launch/rank.h"
#include "recording/launch/worker_launcher.h"

namespace strait::job {
namespace {

using launch::JobFolder;
using settings::Key;

class RankRun {
 public:
  RankRun(const settings::Settings& settings, const launch::Command& command, std::optional<OuterRun> outer)
      : settings_(settings), outer_(std::move(outer)), filter_(settings::make_rank_filter(settings)) {
    if (outer_) outer_folder_ = outer_->folder;
    plan_.command = command;
    plan_.placement = find_placement();
    plan_worker_filters();
    plan_.layers = launch::set_up_layers(settings);
    tokens_ = {.command = format::masked_words(command),
               .size = std::max<int64_t>(placement().size, 1),
               .pid = getpid(),
               .launch_unix_ns = unix_time_ns()};
    job_console_ = console_for(settings);
    job_console_.silenced = !filter_.prints();
    console_ = job_console_;
    if (placement().has_rank) {
      tokens_.rank = placement().slot;
      console_.label = fmt::format("strait [rank {}]", placement().slot);
    }
    plan_sharing();
    plan_watch();
  }

  [[noreturn]] void run() {
    warn();
    if (launch::check_runnable(plan_.command[0]) != 0) find_in_working_directory();
    if (!filter_.records()) {
      console_.info(1, "not recorded, because of the rank filter");
      if (!marks_skipped_) launch::replace_process(plan_.command);
    }
    take_folder();
    const launch::RankResult result = run_program();
    launch::allow_interrupt();
    finish(result);
    if (result.end.was_hung) await_other_ranks();
    launch::exit_like(result.end.was_hung ? format::RankEnd{.exit_code = kHungStatus} : result.end);
  }

 private:
  [[nodiscard]] const launch::Placement& placement() const { return plan_.placement; }
  [[nodiscard]] bool has_job_id() const { return !settings_.text(Key::kJobId).empty(); }

  [[nodiscard]] launch::Placement find_placement() const {
    launch::Placement found = launch::detect_placement();
    found = launch::place_node(plan_.command, found).value_or(found);
    // Between them, these two settings describe a launcher that Strait does not know.
    if (!found.has_rank && !found.starts_workers && filter_.custom_rank && has_job_id()) {
      found = {.slot = filter_.rank.value_or(0), .size = 0, .has_rank = true};
    } else if (!found.has_rank && !found.launcher_known && has_job_id()) {
      found.size = 0;
      found.takes_free_slot = true;
    }
    if (has_job_id()) found.job_id = fmt::format("{}/{}", settings_.text(Key::kJobId), found.size);
    // Where ids repeat, a run must not fill the places that an earlier one's filter left free.
    found.job_id += "/" + settings_.text(Key::kRankFilterOutput);
    if (outer_) found.job_id = outer_->job_id;
    return found;
  }

  // Where this launcher has no rank, the filters are for the workers that its program may start.
  void plan_worker_filters() {
    if (!placement().starts_workers && (filter_.rank || placement().has_rank)) return;
    plan_.recorded_workers = settings::RankList::parse(settings_.text(Key::kRankFilterOutput));
    plan_.printing_workers = settings::RankList::parse(settings_.text(Key::kRankFilterLogs));
    plan_.rank_variable = trim(settings_.text(Key::kRankFilterId));
    if (!placement().starts_workers) warnings_without_workers_ = std::move(filter_.warnings);
    filter_ = {};
  }

  // Which ranks this one expects in its folder, and its share of the size cap.
  void plan_sharing() {
    const bool folder_varies =
        !outer_folder_ &&
        expand_tokens(settings_.text(Key::kOutputPath), tokens_, settings_).varies_by_process;
    const bool peers_unknown = filter_.custom_rank && !placement().launcher_known && !has_job_id();
    alone_ = folder_varies || peers_unknown;
    if (alone_) {
      plan_.recorded.ranges = {{placement().slot, placement().slot}};
    } else if (filter_.custom_rank) {
      // No rank can tell which others the filter excludes, so those leave a marker.
      marks_skipped_ = placement().size != 0 || placement().launcher_known;
    } else {
      plan_.recorded = filter_.output;
    }
    const auto sharers = static_cast<uint64_t>(std::max<int64_t>(filter_.output.count(placement().size), 1));
    if (const uint64_t cap = settings_.size_bytes(Key::kMaxSize)) {
      plan_.budget_bytes = std::max<uint64_t>(cap / sharers, 1);
    }
  }

  void plan_watch() {
    plan_.watch_delay_s = watch_delay_s(settings_);
    if (plan_.watch_delay_s <= 0) return;
    plan_.watch = [this](const launch::Spool& spool, const launch::Family& family) {
      watch_for_hangs({folder_, placement().size, spool, family}, settings_, console_);
    };
  }

  // mpirun kills all the launchers once one has failed, and some may not have packed their logs by then.
  void await_other_ranks() const {
    constexpr std::string_view kTopic = "all-aborted";
    constexpr useconds_t kPollUs = 250'000;
    const bool is_last = alone_ || (outer_folder_ ? have_all_ended(job_size()) : has_merged_);
    if (is_last) launch::is_first_to_say(folder_.recording(), kTopic, true);
    for (int poll = 0; !is_last && poll < 120 && !launch::has_been_said(folder_.recording(), kTopic);
         ++poll) {
      usleep(kPollUs);
    }
  }

  // A job that takes in new nodes goes on without one that it has lost.
  [[nodiscard]] bool have_all_ended(int64_t size) const {
    const auto beat_ns = static_cast<int64_t>(std::min(settings_.number(Key::kFlushInterval), 1e6) * 2e9);
    int64_t from = placement().slot;
    for (int64_t lost = 0; lost < size; ++lost) {
      const std::optional<int64_t> slot = folder_.find_unended(plan_.recorded, size, from);
      if (!slot) break;
      if (!placement().takes_free_slot || !trace::is_launcher_lost(folder_.path(), *slot, beat_ns))
        return false;
      from = *slot;
    }
    return true;
  }

  void warn() const {
    // Ranks of an unknown launcher cannot count on another being there to speak.
    if (placement().launcher_known && !filter_.speaks_for_job()) return;
    if (placement().starts_workers && placement().slot != 0) return;
    if (!outer_) warn_about_settings(settings_, job_console_);
    for (const std::string& warning : plan_.layers.warnings) job_console_.warning(warning);
    for (const std::string& warning : filter_.warnings) job_console_.warning(warning);
  }

  // `mpirun app` finds ./app, so `mpirun strait run app` should too.
  void find_in_working_directory() {
    const std::string local = "./" + plan_.command[0];
    const bool found = placement().launcher_known && launch::check_runnable(local) == 0;
    if (!found) launch::replace_process(plan_.command);
    plan_.command[0] = local;
  }

  // Who reports a fault that every rank is likely to meet, when there is no folder to agree through.
  [[nodiscard]] bool reports_shared_faults() const {
    if (!placement().launcher_known) return true;
    if (plan_.recorded.ranges.empty()) return placement().first_on_node;
    return placement().slot == plan_.recorded.first();
  }

  void take_folder() {
    const bool is_shared = placement().has_rank || placement().size != 1;
    JobFolder::Request request{placement().job_id, tokens_, is_shared, placement().slot};
    request.takes_free_slot = placement().takes_free_slot;
    // The programs of one job have to arrive at one folder name.
    if (placement().several_programs) request.tokens.command = {"mpmd"};
    try {
      folder_ = outer_folder_ ? JobFolder::join(*outer_folder_, request)
                              : JobFolder::claim(request, settings_, job_console_);
      plan_.placement.slot = folder_.slot();
    } catch (const Error& error) {
      if (reports_shared_faults()) say_unrecorded(error, console_);
      launch::replace_process(plan_.command);
    }
  }

  [[nodiscard]] launch::RankResult run_program() const {
    const fs::path recording = folder_.recording();
    try {
      if (!filter_.records()) return launch::skip_rank(plan_, recording);
      return launch::record_rank(plan_, recording, settings_, console_);
    } catch (const Error& error) {
      if (launch::is_first_to_say(recording, format::probe_environment::kDiskTopic,
                                  reports_shared_faults())) {
        say_unrecorded(error, console_);
      }
      launch::give_up_rank(plan_, recording);
      launch::replace_process(plan_.command);
    }
  }

  // Empty if they cannot be read.
  [[nodiscard]] std::vector<trace::Process> own_processes() const {
    try {
      return trace::open_recording(folder_.path(), own_files_).processes;
    } catch (const Error& error) {
      console_.error(error.what());
      return {};
    }
  }

  // If the launcher does not say, MPI may have. 0 if neither did.
  [[nodiscard]] int64_t job_size() const {
    int64_t size = placement().size;
    if (size != 0) return size;
    if (placement().starts_workers || placement().takes_free_slot) return folder_.count_slots();
    for (const trace::Process& process : own_processes()) {
      if (!process.is_worker) size = std::max(size, process.world_size);
    }
    return size > placement().slot ? size : 0;
  }

  // MPI cannot be finalised before every rank has started, so a rank that has left no file here never will.
  void warn_if_apart(int64_t size) const {
    const std::optional<int64_t> other = folder_.find_unended(plan_.recorded, size, placement().slot);
    if (!other || path_exists(folder_.recording() / format::rank_file(*other, format::kStartSuffix))) return;
    const std::vector<trace::Process> processes = own_processes();
    const auto was_in_job = [&](const trace::Process& process) {
      return process.finished && !process.is_worker && process.world_size == size;
    };
    if (std::none_of(processes.begin(), processes.end(), was_in_job) || !job_console_.shows(0) ||
        !launch::is_first_to_say(folder_.recording(), "apart", false)) {
      return;
    }
    job_console_.warning(
        fmt::format("rank {} did not record into {} on {}, so nothing is merged. Run every rank under "
                    "Strait, with one -o on a "
                    "filesystem that they share. `strait report` reads what is there.",
                    *other, folder_.path().string(), launch::host_name()));
  }

  void finish(const launch::RankResult& result) {
    own_files_ = {placement().slot, result.logs};
    if (!warnings_without_workers_.empty() &&
        std::ranges::none_of(own_processes(), &trace::Process::is_worker)) {
      for (const std::string& warning : warnings_without_workers_) job_console_.warning(warning);
    }
    const int64_t size = job_size();
    tokens_.pid = result.pid;
    if (filter_.records()) {
      JobOutputs(folder_, settings_, tokens_, console_)
          .write_for_rank(own_files_, plan_.recorded.count(size));
    }
    if (outer_folder_) return;

    const JobOutputs::Parts parts = claim_parts(size);
    if (parts.summary || parts.files) {
      JobOutputs(folder_, settings_, tokens_, job_console_).write_for_job(parts);
      has_merged_ = parts.files;
      return;
    }
    warn_if_apart(size);
    // mpirun is about to kill the other ranks, and perhaps none will be left to summarise.
    const bool failed =
        (result.end.signal != 0 || result.end.exit_code != 0) && !result.interrupted && !result.end.was_hung;
    if (failed && job_console_.shows(0) && launch::is_first_to_say(folder_.recording(), "failure", false)) {
      point_to_report(fmt::format("{} {} ended {}", placement().has_rank ? "rank" : "node", placement().slot,
                                  describe_end(result.end)));
    }
  }

  [[nodiscard]] JobOutputs::Parts claim_parts(int64_t size) const {
    // A rank that cannot count the others may be the last, whoever has merged before.
    if (alone_ || size == 0) {
      if (alone_) folder_.forget_launch_time();
      return {.summary = filter_.records(), .files = filter_.records()};
    }
    const auto all_ended = [&] { return have_all_ended(size); };
    // The last rank may be one that must not print. Ranks leave MPI_Finalize together, so the first of those
    // that may print lingers for a moment.
    const bool lingers = !filter_.logs.ranges.empty() && is_first_that_prints();
    for (int attempt = 0; lingers && attempt < 100 && !all_ended(); ++attempt) usleep(20'000);
    if (!all_ended()) {
      if (lingers) point_to_report("other ranks are still running");
      return {};
    }
    folder_.forget_launch_time();
    const bool merges = launch::is_first_to_say(folder_.recording(), launch::kMergeTopic, true);
    if (filter_.logs.ranges.empty()) return {.summary = merges, .files = merges};
    return {.summary = filter_.prints() && launch::is_first_to_say(folder_.recording(), "summary", true),
            .files = merges};
  }

  [[nodiscard]] bool is_first_that_prints() const {
    if (filter_.custom_rank) return filter_.speaks_for_job();
    for (const auto& [first, last] : filter_.logs.ranges) {
      for (int64_t rank = first; rank <= std::min(last, placement().slot); ++rank) {
        if (plan_.recorded.contains(rank)) return rank == placement().slot;
      }
    }
    return false;
  }

  void point_to_report(const std::string& reason) const {
    job_console_.info(0, fmt::format("{}. `strait report {}` shows what was recorded.", reason,
                                     shell_word(display_path(folder_.path()))));
  }

  const settings::Settings& settings_;
  std::optional<OuterRun> outer_;
  std::optional<fs::path> outer_folder_;
  settings::RankFilter filter_;
  launch::RankPlan plan_;
  settings::TokenContext tokens_;
  Console job_console_;
  Console console_;  // labelled with the rank
  JobFolder folder_;
  trace::RankFiles own_files_;
  std::vector<std::string> warnings_without_workers_;
  bool alone_ = false;  // it expects no other rank in its folder
  bool marks_skipped_ = false;
  bool has_merged_ = false;
};

}  // namespace

void run_rank(const settings::Settings& settings, const launch::Command& command,
              const std::optional<OuterRun>& outer) {
  adopt_instrumented_programs(command);
  RankRun(settings, command, outer).run();
}

}  // namespace strait::job
