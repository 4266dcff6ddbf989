#include "launch/rank.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/units.h"
#include "format/probe_environment.h"
#include "launch/job_folder.h"
#include "launch/packer.h"
#include "launch/probe_setup.h"
#include "launch/spool.h"

namespace strait::launch {
namespace {

using settings::Key;

void write_start(const RankPlan& plan, const fs::path& recording, const std::string& log_folder) {
  const format::RankStart start{host_name(), log_folder, unix_time_ns(), plan.placement.size,
                                plan.recorded.ranges};
  write_file(recording / format::rank_file(plan.placement.slot, format::kStartSuffix),
             format::to_json(start));
}

void write_end(const RankPlan& plan, const fs::path& recording, const format::RankEnd& end) {
  write_file(recording / format::rank_file(plan.placement.slot, format::kEndSuffix), format::to_json(end));
}

// Hydra ends a job by sending SIGKILL to each rank's process group, with no warning. This runs in a session
// of its own, sleeps on the spool's lock, and finishes the copy if the launcher dies holding it.
void stand_by(const fs::path& spool_path) {
  setsid();
  const std::optional<Spool> spool = Spool::adopt(spool_path, true);
  if (!spool) return;
  Packer packer(*spool, spool->recording());
  // The program dies a moment after its launcher.
  for (int attempt = 0; !packer.finish() && attempt < 20; ++attempt) usleep(50'000);
}

Variables prepare(const RankPlan& plan, const Spool& spool, const settings::Settings& settings,
                  const Console& console) {
  try {
    if (plan.budget_bytes != 0) spool.set_budget(plan.budget_bytes);
    Variables variables = probe_variables(settings, spool, console);
    write_start(plan, spool.recording(), spool.is_in_recording() ? spool.path().filename() : spool.path());
    return variables;
  } catch (const Error&) {
    spool.remove();
    throw;
  }
}

}  // namespace

RankResult record_rank(const RankPlan& plan, const fs::path& recording, const settings::Settings& settings,
                       const Console& console) {
  const Spool spool = Spool::create(recording, plan.placement.slot, settings.text(Key::kTmpdir));
  Supervisor program(plan.command, prepare(plan, spool, settings, console));
  console.info(1, fmt::format("recording process {} in {}", program.pid(), spool.path().string()));

  bool complained = false;
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (std::exchange(complained, true)) return;
      if (!is_first_to_say(recording, format::probe_environment::kDiskTopic, plan.placement.first_on_node))
        return;
      console.error(
          fmt::format("{}. The program is not affected. Its logs stay in {} on {}; once there is room, run "
                      "`strait collect` there.",
                      error.what(), spool.path().string(), host_name()));
    }
  };

  Packer packer(spool, recording);
  std::optional<Helper> keeper;
  std::function<void()> flush;
  if (!spool.is_in_recording()) {
    keeper.emplace("log-keeper", -1, [&] { stand_by(spool.path()); });
    flush = [&] { attempt([&] { packer.flush(); }); };
  }
  format::RankEnd end = program.wait(settings.number(Key::kFlushInterval), flush);
  attempt([&] { packer.finish(); });
  end.logs = static_cast<int64_t>(packer.log_count());
  attempt([&] { write_end(plan, recording, end); });
  return {end, program.pid(), program.was_interrupted()};
}

RankResult skip_rank(const RankPlan& plan, const fs::path& recording) {
  write_start(plan, recording, "");
  write_end(plan, recording, {.skipped = true});
  Supervisor program(plan.command, {});
  return {program.wait(), program.pid(), program.was_interrupted()};
}

Collected collect(const fs::path& recording, const std::string& temporary_folder) {
  Collected collected;
  for (const fs::path& path : find_spools(recording, temporary_folder)) {
    const std::optional<Spool> spool = Spool::adopt(path, false);
    if (!spool) {
      collected.in_use += path_exists(path) ? 1 : 0;
      continue;
    }
    // The recording may have been moved, or be mounted elsewhere on this host.
    const fs::path& into = recording.empty() ? spool->recording() : recording;
    make_folders(into);
    ++(Packer(*spool, into).finish() ? collected.finished : collected.in_use);
    if (std::count(collected.recordings.begin(), collected.recordings.end(), into) == 0) {
      collected.recordings.push_back(into);
    }
  }
  return collected;
}

}  // namespace strait::launch
