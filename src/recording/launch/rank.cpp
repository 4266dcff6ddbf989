#include "recording/launch/rank.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/units.h"
#include "recording/format/probe_environment.h"
#include "recording/format/workers.h"
#include "recording/launch/heartbeat.h"
#include "recording/launch/job_folder.h"
#include "recording/launch/orphans.h"
#include "recording/launch/packer.h"
#include "recording/launch/probe_setup.h"
#include "recording/launch/salvage.h"
#include "recording/launch/spool.h"

namespace strait::launch {
namespace {

using settings::Key;

fs::path file_of(const RankPlan& plan, const fs::path& recording, std::string_view suffix) {
  return recording / format::rank_file(plan.placement.slot, suffix);
}

void write_start(const RankPlan& plan, const fs::path& recording, const std::string& log_folder) {
  format::RankStart start{host_name(), log_folder, unix_time_ns(), plan.placement.size, plan.recorded.ranges};
  if (plan.rank_variable.empty()) start.recorded_workers = plan.recorded_workers.ranges;
  write_file(file_of(plan, recording, format::kStartSuffix), format::to_json(start));
}

void write_end(const RankPlan& plan, const fs::path& recording, const format::RankEnd& end) {
  write_file(file_of(plan, recording, format::kEndSuffix), format::to_json(end));
}

// Without its end, a rank reads as killed and the job gets no summary, so the logs must not take this room.
void reserve_end(const RankPlan& plan, const fs::path& recording) {
  constexpr size_t kRoomBytes = 512;
  File room(file_of(plan, recording, kEndRoomSuffix), O_WRONLY | O_CREAT);
  room.write(std::string(kRoomBytes, ' '));
  room.close();
}

// Writes the end over another of the rank's files and renames that, which needs no new block of the disk.
void write_end_over(const RankPlan& plan, const fs::path& recording, std::string_view suffix,
                    const format::RankEnd& end) {
  const fs::path path = file_of(plan, recording, suffix);
  const fs::path end_path = file_of(plan, recording, format::kEndSuffix);
  const std::string text = format::to_json(end);
  File file(path, O_WRONLY | O_CREAT);
  file.report_errors_as(end_path);
  file.write(text);
  if (ftruncate(file.fd(), std::ssize(text)) != 0) throw_errno("write", end_path);
  file.close();
  if (rename(path.c_str(), end_path.c_str()) != 0) throw_errno("write", end_path);
}

void add_worker_variables(const RankPlan& plan, Variables& variables) {
  namespace probe = format::probe_environment;
  const uint64_t inherited = format::claim_in_environment().value_or(format::RankClaim{}).worker;
  variables.insert(variables.end(),
                   {{probe::kLauncher, std::to_string(getpid())},
                    {probe::kInheritedWorker, std::to_string(static_cast<int64_t>(inherited))},
                    {probe::kRecordedWorkers, plan.recorded_workers.text()},
                    {probe::kPrintingWorkers, plan.printing_workers.text()},
                    {probe::kRankVariable, plan.rank_variable}});
}

Variables prepare(const RankPlan& plan, const Spool& spool, const settings::Settings& settings,
                  const Console& console) {
  try {
    if (plan.budget_bytes != 0) spool.set_budget(plan.budget_bytes);
    Variables variables = probe_variables(settings, plan.layers, spool, console);
    add_worker_variables(plan, variables);
    write_start(plan, spool.recording(), spool.is_in_recording() ? spool.path().filename() : spool.path());
    reserve_end(plan, spool.recording());
    return variables;
  } catch (const Error&) {
    spool.remove();
    throw;
  }
}

void complain(const Error& error, const RankPlan& plan, const Spool& spool, const Console& console) {
  if (!is_first_to_say(spool.recording(), format::probe_environment::kDiskTopic,
                       plan.placement.first_on_node)) {
    return;
  }
  console.error(
      fmt::format("{}. The program is not affected. Its logs stay in {} on {}; "
                  "once there is room, run `strait collect` there.",
                  error.what(), spool.path().string(), host_name()));
}

class Watch {
 public:
  Watch(const RankPlan& plan, const Spool& spool, Family family)
      : plan_(plan), spool_(spool), family_(std::move(family)), start_unix_ns_(unix_time_ns()) {}

  [[nodiscard]] double seconds_until_start() const {
    if (!plan_.watch || helper_) return std::numeric_limits<double>::infinity();
    return plan_.watch_delay_s - static_cast<double>(unix_time_ns() - start_unix_ns_) / 1e9;
  }

  // The helper's id, or 0 if none was started now.
  pid_t start_if_due() {
    if (seconds_until_start() > 0) return 0;
    const auto watch = [&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() == family_.launcher) plan_.watch(spool_, family_);
    };
    return helper_.emplace("hang-watch", -1, watch).pid();
  }

  // True if the job has been aborted. Then nothing of the program is left running.
  bool stop() {
    if (!helper_) return false;
    helper_.reset();
    unlink(file_of(plan_, spool_.recording(), kIdleSuffix).c_str());
    if (!has_been_said(spool_.recording(), kAbortTopic)) return false;
    family_.await_or_kill();
    return true;
  }

 private:
  const RankPlan& plan_;
  const Spool& spool_;
  Family family_;
  int64_t start_unix_ns_;
  std::optional<Helper> helper_;
};

void leave_to_keeper(const Spool& spool, const std::vector<pid_t>& orphans, const Console& console) {
  Helper("log-keeper", -1, [&] { keep_logs_of_orphans(spool.path(), orphans); }).release();
  console.info(0, fmt::format("process {} is still running after the program's end. What it does is added to "
                              "the recording, so run `strait report` once it has ended.",
                              orphans[0]));
}

}  // namespace

RankResult record_rank(const RankPlan& plan, const fs::path& recording, const settings::Settings& settings,
                       const Console& console) {
  const Spool spool = Spool::create(recording, plan.placement.slot, settings.text(Key::kTmpdir));
  adopt_orphans();
  Supervisor program(plan.command, prepare(plan, spool, settings, console));
  console.info(1, fmt::format("recording process {} in {}", program.pid(), spool.path().string()));

  bool complained = false;
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (!std::exchange(complained, true)) complain(error, plan, spool, console);
      return false;
    }
  };

  Packer packer(spool, recording);
  std::optional<Helper> keeper;
  if (!spool.is_in_recording()) keeper.emplace("log-keeper", -1, [&] { keep_logs(spool.path()); });
  const Heartbeat heartbeat(recording, plan.placement.slot);
  heartbeat.beat();
  // A shared filesystem gets no more writes than the copies make anyway.
  const pid_t keeper_pid = keeper ? keeper->pid() : 0;
  std::vector<pid_t> own = program.children();
  own.push_back(keeper_pid);
  Watch watch(plan, spool, {getpid(), {own.begin() + 1, own.end()}});
  const auto interval_s = [&] {
    return std::min(watch.seconds_until_start(), spool.is_in_recording()
                                                     ? heartbeat.seconds_until_next()
                                                     : settings.number(Key::kFlushInterval));
  };
  const auto tick = [&] {
    heartbeat.beat();
    if (!spool.is_in_recording()) attempt([&] { packer.flush(); });
    if (const pid_t started = watch.start_if_due()) own.push_back(started);
    return interval_s();
  };
  format::RankEnd end = program.wait(interval_s(), tick, [&] { reap_orphans(own); });
  end.was_hung = watch.stop();
  const std::vector<pid_t> orphans = list_orphans({keeper_pid});
  write_to_stderr(spool.unsaid_lines());
  bool moved = false;
  attempt([&] { moved = packer.finish(); });
  end.logs = std::ssize(packer.log_ids());
  end.children = ends_of_children(spool.path());
  if (!attempt([&] { write_end_over(plan, recording, kEndRoomSuffix, end); })) {
    // `strait collect` delivers it with the logs.
    attempt([&] { write_file(spool.end_file(), format::to_json(end)); });
  } else {
    heartbeat.remove();
    if (moved && orphans.empty()) spool.remove();
    if (!orphans.empty()) leave_to_keeper(spool, orphans, console);
  }
  return {end, program.pid(), program.was_interrupted(), packer.log_ids()};
}

RankResult skip_rank(const RankPlan& plan, const fs::path& recording) {
  write_start(plan, recording, "");
  write_end(plan, recording, {.skipped = true});
  Supervisor program(plan.command, {});
  return {program.wait(), program.pid(), program.was_interrupted()};
}

void give_up_rank(const RankPlan& plan, const fs::path& recording) {
  constexpr format::RankEnd kEnd{.logs = 1};
  unlink(file_of(plan, recording, kEndRoomSuffix).c_str());
  const auto succeeds = [](const auto& step) {
    try {
      step();
      return true;
    } catch (const Error&) {
      return false;  // the user has been told why
    }
  };
  const bool had_room = succeeds([&] {
    write_start(plan, recording, "");
    write_end(plan, recording, kEnd);
  });
  if (!had_room && path_exists(file_of(plan, recording, format::kStartSuffix))) {
    succeeds([&] { write_end_over(plan, recording, format::kStartSuffix, kEnd); });
  }
}

}  // namespace strait::launch
