#include "reading/trace/process_ends.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/trace/time_range.h"
#include "recording/format/heartbeat.h"

namespace strait::trace {
namespace {

// 0 if nothing is known.
int64_t last_alive_unix_ns(const fs::path& folder, int64_t slot) {
  const File file =
      File::try_open(folder / format::kRecordingFolder / format::rank_file(slot, format::kHeartbeatSuffix),
                     O_RDONLY | O_NONBLOCK);
  if (flock(file.fd(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return unix_time_ns();
  format::HeartbeatNs beat_ns = 0;
  return pread(file.fd(), &beat_ns, sizeof beat_ns, 0) == sizeof beat_ns ? possible_time(beat_ns) : 0;
}

bool has_workers(const Recording& recording, int64_t slot) {
  const auto launch = recording.launches.find(slot);
  return launch != recording.launches.end() && launch->second.has_workers;
}

}  // namespace

bool is_launcher_lost(const fs::path& folder, int64_t slot, int64_t beat_ns) {
  // A network filesystem may hold a write back for half of this.
  constexpr int64_t kLongestSilenceNs = 120'000'000'000;
  const int64_t alive_ns = last_alive_unix_ns(folder, slot);
  return alive_ns != 0 && unix_time_ns() - alive_ns > kLongestSilenceNs + beat_ns;
}

void extend_to_ends_of_ranks(Recording& recording) {
  std::map<std::pair<int64_t, int64_t>, std::set<int64_t>> job_starts_ns;  // by slot and rank
  for (const Process& process : recording.processes) {
    if (process.must_finish) job_starts_ns[{process.slot, process.rank}].insert(process.start_ns);
  }
  for (Process& process : recording.processes) {
    const format::RankEnd* end = recording.end_of(process);
    process.open_until_ns = process.end_ns;
    // The launcher sees only the end of everything that it started, which may be a script of several
    // programs.
    if (process.finished && (end == nullptr || end->logs > 1)) continue;
    // torchrun looks for the ends of its workers only now and then.
    if (process.exited && has_workers(recording, process.slot)) continue;
    int64_t end_ns =
        (end != nullptr ? end->end_unix_ns : last_alive_unix_ns(recording.folder, process.slot)) -
        recording.origin_unix_ns;
    const std::set<int64_t>& starts_ns = job_starts_ns[{process.slot, process.rank}];
    const auto next_job_ns = starts_ns.upper_bound(process.end_ns);
    if (process.must_finish && next_job_ns != starts_ns.end()) end_ns = std::min(end_ns, *next_job_ns);
    process.end_ns = std::max(process.end_ns, end_ns);
    // In a rank that ended well, a process that left no sign of its end may have called exec, or been killed.
    const bool ended_with_rank =
        process.must_finish || end == nullptr || end->signal != 0 || end->exit_code != 0;
    if (ended_with_rank && !process.exited) process.open_until_ns = process.end_ns;
  }
}

}  // namespace strait::trace
