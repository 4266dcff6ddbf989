#include "job/hang_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/diagnosis.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/standstill.h"
#include "reading/parallel/for_each.h"
#include "reading/report/stacks.h"
#include "reading/report/text.h"
#include "recording/launch/job_folder.h"
#include "recording/launch/spool.h"

namespace strait::job {
namespace {

using Wait = analysis::Standstill::Wait;

// About what can be read in the few seconds by which the report may be late.
constexpr uint64_t kMostPromptBytes = uint64_t{128} << 20U;
constexpr int kLineWidth = 108;

// What the ends of all the logs say.
struct Waits {
  std::set<int64_t> ranks;  // that have waited for half the timeout
  Wait surest = Wait::kNone;
  bool has_progress = false;
  bool has_all_ranks = false;
};

Waits find_waits(const trace::Recording& recording, int64_t lately_unix_ns) {
  const int64_t lately_ns = lately_unix_ns - recording.origin_unix_ns;
  std::vector<analysis::Standstill> found(recording.processes.size());
  parallel::for_each(found.size(), [&](size_t index) {
    found[index] = analysis::find_standstill(recording.processes[index], lately_ns);
  });
  Waits waits;
  std::set<int64_t> recorded;
  for (size_t index = 0; index < found.size(); ++index) {
    const trace::Process& process = recording.processes[index];
    const analysis::Standstill& own = found[index];
    recorded.insert(process.rank);
    waits.has_progress |= own.progress_ns > lately_ns;
    const bool has_ended =
        process.exited || process.end_ns < lately_ns || recording.end_of(process) != nullptr;
    if (has_ended || own.wait == Wait::kNone || own.progress_ns > lately_ns) continue;
    waits.ranks.insert(process.rank);
    waits.surest = std::max(waits.surest, own.wait);
  }
  for (const auto& [slot, launch] : recording.launches) {
    if (!launch.has_workers && launch.start && !launch.start->log_folder.empty()) recorded.insert(slot);
  }
  waits.has_all_ranks = std::ssize(recorded) >= analysis::world_size_of(recording);
  return waits;
}

// The recording has the ends of workers only once their launcher has ended. Until then they are in its spool.
std::vector<std::string> describe_dead_workers(const trace::Recording& recording) {
  std::map<std::pair<int64_t, int64_t>, format::RankEnd> ends;  // by slot and process
  for (const auto& [slot, launch] : recording.launches) {
    if (!launch.has_workers || !launch.start || launch.end) continue;
    const fs::path spool = recording.folder / format::kRecordingFolder / launch.start->log_folder;
    for (const format::RankEnd& end : launch::ends_of_children(spool)) ends[{slot, end.pid}] = end;
  }
  std::map<int64_t, const trace::Process*> latest;  // by rank
  for (const trace::Process& process : recording.processes) {
    if (process.is_worker) latest[process.rank] = &process;
  }
  std::map<std::string, std::set<int64_t>> ranks_by_end;
  for (const auto& [rank, worker] : latest) {
    const auto end = ends.find({worker->slot, worker->pid});
    if (end != ends.end()) ranks_by_end[describe_end(end->second)].insert(rank);
  }
  std::vector<std::string> lines;
  lines.reserve(ranks_by_end.size());
  for (const auto& [how, ranks] : ranks_by_end) {
    lines.push_back(fmt::format("{} ended {}, so what follows is where {} last seen.",
                                analysis::describe_ranks_first(ranks), how,
                                ranks.size() == 1 ? "it was" : "they were"));
  }
  return lines;
}

std::string paragraph(std::string_view text, std::string_view indent = "") {
  std::string lines;
  for (const std::string& line : report::wrap(printable(text), kLineWidth)) {
    lines += fmt::format("{}{}\n", indent, line);
  }
  return lines;
}

std::string listed(const std::set<int64_t>& ranks) {
  return report::shortened(analysis::describe_ranks(ranks), 60);
}

class HangReporter {
 public:
  explicit HangReporter(const HangCheck& check)
      : check_(check),
        recording_(trace::open_recording(check.folder)),
        lately_unix_ns_(unix_time_ns() - check.timeout_ns / 2),
        waits_(find_waits(recording_, lately_unix_ns_)) {}

  bool report() && {
    if (waits_.ranks.empty()) return false;
    const bool is_still = check_.is_at_standstill && !waits_.has_progress && waits_.has_all_ranks;
    if (recording_.event_bytes() <= kMostPromptBytes) {
      examine();
    } else if (!is_still) {
      read_ends();
    } else {
      const bool is_announced = waits_.surest != Wait::kPossible && is_first("standstill");
      if (is_announced) announce_standstill();
      examine();
      if (is_announced) stacks_.clear();
    }
    // The reading may have taken minutes.
    if (is_still && find_waits(trace::open_recording(check_.folder), lately_unix_ns_).has_progress)
      return false;
    const bool is_explained = !hang_.lines.empty();
    if (is_still && (is_explained || waits_.surest == Wait::kJoining)) {
      if (is_first("hang")) print_hang();
      return true;
    }
    if ((is_explained || waits_.surest != Wait::kPossible) && check_.console.shows(0) &&
        is_first(kLongWaitTopic)) {
      print_long_wait(is_still);
    }
    return false;
  }

 private:
  [[nodiscard]] bool is_first(std::string_view topic) const {
    return launch::is_first_to_say(check_.folder / format::kRecordingFolder, topic, true);
  }

  void read_ends() {
    trace::Recording ends = trace::open_recording(check_.folder);
    for (trace::Process& process : ends.processes) analysis::keep_end_of_log(process);
    stacks_ = render_stacks({ends, analysis::make_profile(ends), trace::symbolise(ends)});
  }

  void announce_standstill() {
    read_ends();
    write_to_stderr(
        paragraph(fmt::format("strait: {}, and no rank is working. Strait now reads the whole recording, "
                              "to find who waits for whom.",
                              describe_waits())) +
        stacks_);
  }

  void examine() {
    const std::vector<trace::Location> locations = trace::symbolise(recording_);
    analysis::Examination found = analysis::examine(recording_, locations, {.verbosity = -1});
    hang_ = std::move(found.diagnosis.hang);
    stacks_ = render_stacks({recording_, found.profile, locations});
  }

  static std::string render_stacks(const report::Subject& subject) {
    const std::string lines = report::render_stacks(subject);
    return lines.empty() ? "" : "Where the ranks are\n" + lines;
  }

  [[nodiscard]] std::string describe_waits() const {
    return fmt::format("{} {} waited for {}", listed(waits_.ranks), waits_.ranks.size() == 1 ? "has" : "have",
                       format_duration(check_.waited_ns));
  }

  [[nodiscard]] std::string render_causes() const {
    std::string text;
    for (const std::string& line : describe_dead_workers(recording_)) text += paragraph(line, "  ");
    for (const std::string& line : hang_.lines) text += paragraph(line, "  ");
    return text.empty() ? "" : "Who is waiting for whom\n" + text;
  }

  void print_hang() const {
    write_to_stderr(paragraph(fmt::format("strait: the job seems to hang: {}, and no rank is working.",
                                          describe_waits())) +
                    render_causes() + stacks_ +
                    (check_.aborts
                         ? "strait: ending the job, because --on-hang is abort.\n"
                         : "strait: the job runs on. With --on-hang abort, Strait would end it here.\n"));
  }

  void print_long_wait(bool is_still) const {
    const std::set<int64_t> awaited(hang_.missing.begin(), hang_.missing.end());
    const std::string doubt = is_still          ? "the logs do not show for whom"
                              : awaited.empty() ? "other ranks may still be working"
                                                : listed(awaited) + " may still be working";
    write_to_stderr(
        paragraph(fmt::format("strait: a long wait: {}. This need not be a hang, since {}. The job runs on.",
                              describe_waits(), doubt)) +
        render_causes() + stacks_);
  }

  const HangCheck& check_;
  trace::Recording recording_;
  int64_t lately_unix_ns_;
  Waits waits_;
  analysis::Hang hang_;
  std::string stacks_;
};

}  // namespace

std::string describe_end(const format::RankEnd& end) {
  if (end.signal != 0) return "by " + analysis::signal_name(end.signal);
  return fmt::format("with status {}", end.exit_code);
}

bool report_hang(const HangCheck& check) { return HangReporter(check).report(); }

}  // namespace strait::job
