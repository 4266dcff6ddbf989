#include "recording/record/cores.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/record/system.h"
#include "recording/record/ticker.h"

namespace strait::record {
namespace {

struct Surveyed {
  pid_t tid;
  ThreadTimes times;
};
// By tid. Threads that are made together have consecutive ones.
constinit std::array<Surveyed, 1024> surveyed{};

bool is_straits_own(pid_t tid) {
  std::array<char, 64> path{};
  std::array<char, 32> name{};
  std::snprintf(path.data(), path.size(), "/proc/self/task/%d/comm", tid);
  const size_t length = read_small_file(path.data(), name);
  return length != 0 && std::string_view(name.data(), length - 1) == kOwnThreadName;
}

void add_thread(pid_t tid, int64_t elapsed_ns, ThreadSurvey& survey) {
  const std::optional<ThreadTimes> now = read_thread_times(tid);
  if (!now) return;
  Surveyed& last = surveyed[static_cast<size_t>(tid) % surveyed.size()];
  // Another thread's place: without its own last figures, all of its life would count as this time.
  const bool displaces = last.tid != tid && now->running_ns + now->queued_ns > elapsed_ns;
  const ThreadTimes before = last.tid == tid ? last.times : displaces ? *now : ThreadTimes{};
  last = {tid, *now};
  const int64_t running_ns = now->running_ns - before.running_ns;
  const int64_t queued_ns = now->queued_ns - before.queued_ns;
  ++survey.threads;
  survey.most_running_ns = std::max(survey.most_running_ns, running_ns);
  // A helper that wakes now and then may wait long for a core, and holds nobody up.
  if (running_ns < elapsed_ns / 200 || running_ns + queued_ns < elapsed_ns / 8 || is_straits_own(tid)) return;
  ++survey.busy_threads;
  survey.most_queued_ns = std::max(survey.most_queued_ns, queued_ns);
  survey.all_queued_ns += queued_ns;
  cpu_set_t cpus;
  if (sched_getaffinity(tid, sizeof cpus, &cpus) == 0) CPU_OR(&survey.cpus, &survey.cpus, &cpus);
}

// Version 2 has the quota and its period in one file, and version 1 in two. No quota is "max" or -1.
int64_t read_quota_of(std::string_view cgroup, bool is_version_2) {
  std::array<char, 64> text{};
  const auto read = [&](const char* name) {
    std::array<char, 512> path{};
    std::snprintf(path.data(), path.size(), "/sys/fs/cgroup%s%.*s/%s", is_version_2 ? "" : "/cpu",
                  static_cast<int>(cgroup.size()), cgroup.data(), name);
    read_small_file(path.data(), text);
    return text.data();
  };
  char* rest = nullptr;
  const int64_t quota_us = std::strtoll(read(is_version_2 ? "cpu.max" : "cpu.cfs_quota_us"), &rest, 10);
  if (quota_us <= 0) return 0;
  const int64_t period_us = std::strtoll(is_version_2 ? rest : read("cpu.cfs_period_us"), nullptr, 10);
  return period_us > 0 ? 1000 * quota_us / period_us : 0;
}

}  // namespace

std::optional<ThreadTimes> read_thread_times(pid_t tid) {
  std::array<char, 64> path{};
  std::array<char, 80> text{};
  std::snprintf(path.data(), path.size(), "/proc/self/task/%d/schedstat", tid);
  read_small_file(path.data(), text);
  char* rest = nullptr;
  const int64_t running_ns = std::strtoll(text.data(), &rest, 10);
  const int64_t queued_ns = std::strtoll(rest, &rest, 10);
  // A kernel that does not count says that the thread has never had a turn.
  if (std::strtoll(rest, nullptr, 10) == 0) return std::nullopt;
  return ThreadTimes{running_ns, queued_ns};
}

// opendir would allocate, and the caller may be a signal handler.
ThreadSurvey survey_threads(int64_t elapsed_ns) {
  ThreadSurvey survey;
  const int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return survey;
  alignas(dirent64) std::array<char, 1024> entries{};
  for (long size = 0; (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const auto tid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
      if (tid != 0) add_thread(tid, elapsed_ns, survey);
      at += entry->d_reclen;
    }
  }
  close(folder);
  return survey;
}

int64_t read_quota_millicores() {
  std::array<char, 2048> text{};
  read_small_file("/proc/self/cgroup", text);
  const char* version_1 = std::strstr(text.data(), ":cpu,cpuacct:");
  if (version_1 == nullptr) version_1 = std::strstr(text.data(), ":cpu:");
  const char* line = version_1 != nullptr ? version_1 : std::strstr(text.data(), "0::");
  const char* path = line != nullptr ? std::strchr(line, '/') : nullptr;
  if (path == nullptr) return 0;
  int64_t lowest = 0;
  for (std::string_view cgroup(path, std::strcspn(path, "\n"));;
       cgroup.remove_suffix(cgroup.size() - cgroup.rfind('/'))) {
    const int64_t quota = read_quota_of(cgroup, version_1 == nullptr);
    if (quota != 0 && (lowest == 0 || quota < lowest)) lowest = quota;
    if (cgroup.empty()) return lowest;
  }
}

std::string_view list_cpus(const cpu_set_t& cpus, std::span<char> buffer) {
  size_t length = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &cpus)) continue;
    const int first = cpu;
    while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, &cpus)) ++cpu;
    const std::span room = buffer.subspan(length);
    const char* comma = length != 0 ? "," : "";
    const int added = first == cpu ? std::snprintf(room.data(), room.size(), "%s%d", comma, first)
                                   : std::snprintf(room.data(), room.size(), "%s%d-%d", comma, first, cpu);
    if (static_cast<size_t>(added) >= room.size()) break;
    length += added;
  }
  return {buffer.data(), length};
}

}  // namespace strait::record
