#include "recording/launch/salvage.h"

#include <unistd.h>

#include <algorithm>

#include "recording/format/manifest.h"
#include "recording/launch/heartbeat.h"
#include "recording/launch/orphans.h"
#include "recording/launch/packer.h"
#include "recording/launch/process.h"
#include "recording/launch/spool.h"

namespace strait::launch {
namespace {

// Readers advise `strait collect` for as long as a rank without an end names a spool.
void forget_spool(const fs::path& start_file) {
  std::optional<format::RankStart> start = format::parse_rank_start(read_file(start_file).value_or(""));
  if (!start) return;
  start->log_folder.clear();
  write_file(start_file, format::to_json(*start));
}

// False if a process is still writing to the spool.
bool salvage(const Spool& spool, const fs::path& recording) {
  if (!Packer(spool, recording).finish()) return false;
  unlink((recording / format::rank_file(spool.slot(), kEndRoomSuffix)).c_str());
  if (const std::optional<std::string> end = read_file(spool.end_file())) {
    write_file(recording / format::rank_file(spool.slot(), format::kEndSuffix), *end);
  }
  forget_spool(recording / format::rank_file(spool.slot(), format::kStartSuffix));
  spool.remove();
  return true;
}

}  // namespace

void keep_logs(const fs::path& spool_path) {
  setsid();
  const std::optional<Spool> spool = Spool::adopt(spool_path, true);
  if (!spool) return;
  Heartbeat(spool->recording(), spool->slot()).beat();
  // The program dies a moment after its launcher.
  for (int attempt = 0; !salvage(*spool, spool->recording()) && attempt < 100; ++attempt) usleep(50'000);
}

void keep_logs_of_orphans(const fs::path& spool_path, const std::vector<pid_t>& orphans) {
  setsid();
  // Whoever reads the launcher's messages, or wants to stop this process, must not have to wait for them.
  close(STDERR_FILENO);
  const sigset_t stop = only(SIGTERM);
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  wait_for_end_of(orphans);
  const std::optional<Spool> spool = Spool::adopt(spool_path, true);
  while (spool && !salvage(*spool, spool->recording())) sleep(1);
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
    ++(salvage(*spool, into) ? collected.finished : collected.in_use);
    if (std::count(collected.recordings.begin(), collected.recordings.end(), into) == 0) {
      collected.recordings.push_back(into);
    }
  }
  return collected;
}

}  // namespace strait::launch
