#include "job/own_activity.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "recording/format/probe_environment.h"

namespace strait::job {
namespace {

// Below these, a thread is taken for one that only keeps watch or writes a log.
constexpr double kLeastCpuShare = 0.05;
constexpr double kLeastBytesPerSecond = 64 << 10U;

}  // namespace

OwnActivity::OwnActivity(const launch::Spool& spool, launch::Family family, int64_t longest_gap_ns)
    : spool_(spool), family_(std::move(family)), longest_gap_ns_(longest_gap_ns) {}

void OwnActivity::read_logs() {
  trace::RankFiles files{spool_.slot()};
  for (const fs::path& path : list_folder(spool_.path())) {
    if (path.extension() == format::probe_environment::kLiveSuffix) files.logs.push_back(path.stem());
  }
  const int64_t before_ns = std::exchange(logs_read_ns_, unix_time_ns());
  const trace::Recording recording = trace::open_recording(spool_.recording().parent_path(), files);
  const std::vector<pid_t> running = family_.list_descendants();
  std::map<pid_t, analysis::Standstill> found;
  for (const trace::Process& process : recording.processes) {
    const auto pid = static_cast<pid_t>(process.pid);
    if (process.exited || std::ranges::count(running, pid) == 0) continue;
    analysis::Standstill& now = found[pid] =
        analysis::find_standstill(process, before_ns - recording.origin_unix_ns);
    now.progress_ns += recording.origin_unix_ns;
    if (processes_.contains(pid)) now.progress_ns = std::max(now.progress_ns, processes_[pid].progress_ns);
    progress_ns_ = std::max(progress_ns_, now.awaits_own_kernels ? logs_read_ns_ : now.progress_ns);
    if (process.world_size == 0 && now.wait == analysis::Standstill::Wait::kNone) found.erase(pid);
  }
  processes_ = std::move(found);
}

OwnActivity::Thread OwnActivity::follow(pid_t tid, const launch::ThreadUsage& now, int64_t now_ns) const {
  if (threads_read_ns_ == 0) return {now};
  const auto known = threads_.find(tid);
  Thread thread = known != threads_.end() ? known->second : Thread{};
  const launch::ThreadUsage before = std::exchange(thread.usage, now);
  const double seconds = static_cast<double>(now_ns - threads_read_ns_) / 1e9;
  const auto ticks = static_cast<double>(now.cpu_ticks - before.cpu_ticks);
  const auto bytes = static_cast<double>(now.io_bytes - before.io_bytes);
  const bool is_main_of_rank = processes_.contains(tid);
  // On a crowded host, or with a slow disk, work shows in no counter, and only in the thread's state.
  if ((ticks > 1 && ticks >= kLeastCpuShare * seconds * static_cast<double>(sysconf(_SC_CLK_TCK))) ||
      (now.is_runnable && before.is_runnable)) {
    thread.computed_ns = now_ns;
  }
  if (bytes > (is_main_of_rank ? 0 : kLeastBytesPerSecond * seconds) ||
      (now.is_in_kernel && before.is_in_kernel)) {
    thread.moved_data_ns = now_ns;
  }
  return thread;
}

void OwnActivity::read_threads() {
  const int64_t now_ns = unix_time_ns();
  // As when the scheduler has suspended the job, and this helper with it.
  if (now_ns - threads_read_ns_ > longest_gap_ns_) forget_threads();
  if (threads_read_ns_ == 0) unseen_work_ns_ = now_ns;
  std::map<pid_t, Thread> threads;
  for (const auto& [tid, usage] : launch::read_usage(family_.list_descendants())) {
    threads[tid] = follow(tid, usage, now_ns);
  }
  for (const auto& [tid, thread] : threads_) {
    if (!threads.contains(tid)) unseen_work_ns_ = std::max(unseen_work_ns_, worked_ns(tid, thread));
  }
  threads_ = std::move(threads);
  threads_read_ns_ = now_ns;
}

void OwnActivity::forget_threads() {
  threads_.clear();
  threads_read_ns_ = 0;
}

int64_t OwnActivity::worked_ns(pid_t tid, const Thread& thread) const {
  if (const auto process = processes_.find(thread.usage.pid); process != processes_.end()) {
    if (process->second.waiting_threads.contains(tid)) return 0;
    // Nothing tells the library's threads, which spin, from the program's.
    if (process->second.waits_on_gpu && tid != thread.usage.pid) return thread.moved_data_ns;
  }
  return std::max(thread.computed_ns, thread.moved_data_ns);
}

int64_t OwnActivity::worked_ns() const {
  int64_t latest_ns = threads_read_ns_ != 0 ? std::max(progress_ns_, unseen_work_ns_) : unix_time_ns();
  for (const auto& [tid, thread] : threads_) latest_ns = std::max(latest_ns, worked_ns(tid, thread));
  return latest_ns;
}

std::optional<int64_t> OwnActivity::waiting_since_ns() const {
  std::optional<int64_t> earliest_ns;
  for (const auto& [pid, process] : processes_) {
    if (process.wait == analysis::Standstill::Wait::kNone) continue;
    int64_t since_ns = process.progress_ns;
    for (const uint32_t tid : process.polling_threads) {
      const auto thread = threads_.find(static_cast<pid_t>(tid));
      if (thread != threads_.end()) since_ns = std::max(since_ns, worked_ns(thread->first, thread->second));
    }
    earliest_ns = std::min(since_ns, earliest_ns.value_or(since_ns));
  }
  return earliest_ns;
}

}  // namespace strait::job
