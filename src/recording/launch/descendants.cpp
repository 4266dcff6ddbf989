#include "recording/launch/descendants.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "recording/launch/process_status.h"

namespace strait::launch {
namespace {

constexpr useconds_t kPollUs = 50'000;
constexpr int kGracePolls = 100;

std::vector<fs::path> threads_of(pid_t pid) { return list_folder(fmt::format("/proc/{}/task", pid)); }

// The first two lines count what has been read and written, whether or not a disk was involved.
int64_t read_io_bytes(const fs::path& thread) {
  const std::vector<std::string> words = split(read_file(thread / "io").value_or(""), " \n");
  return words.size() < 4 ? 0 : parse_integer(words[1]).value_or(0) + parse_integer(words[3]).value_or(0);
}

}  // namespace

std::vector<pid_t> Family::list_descendants() const {
  std::vector<pid_t> found{launcher};
  for (size_t next = 0; next < found.size(); ++next) {
    for (const fs::path& thread : threads_of(found[next])) {
      for (const std::string& word : split(read_file(thread / "children").value_or(""), " ")) {
        const auto child = static_cast<pid_t>(parse_integer(word).value_or(0));
        if (child > 0 && child != getpid() && std::ranges::count(helpers, child) == 0 &&
            ProcessStatus(fmt::format("/proc/{}", child)).field(ProcessStatus::kState) != "Z") {
          found.push_back(child);
        }
      }
    }
  }
  found.erase(found.begin());
  return found;
}

void Family::await_or_kill() const {
  for (int poll = 0; poll < 2 * kGracePolls; ++poll) {
    const std::vector<pid_t> running = list_descendants();
    if (running.empty()) return;
    for (const pid_t pid : poll >= kGracePolls ? running : std::vector<pid_t>()) kill(pid, SIGKILL);
    usleep(kPollUs);
  }
}

std::map<pid_t, ThreadUsage> read_usage(const std::vector<pid_t>& processes) {
  std::map<pid_t, ThreadUsage> threads;
  for (const pid_t pid : processes) {
    for (const fs::path& thread : threads_of(pid)) {
      const ProcessStatus status(thread);
      const auto tid = static_cast<pid_t>(parse_integer(thread.filename().string()).value_or(0));
      if (tid != pid && status.name() == "strait") continue;
      const auto ticks_at = [&](size_t user) { return status.number(user) + status.number(user + 1); };
      threads[tid] = {.pid = pid,
                      .cpu_ticks = ticks_at(ProcessStatus::kUserTicks) +
                                   (tid == pid ? ticks_at(ProcessStatus::kChildrenTicks) : 0),
                      .io_bytes = read_io_bytes(thread),
                      .is_runnable = status.field(ProcessStatus::kState) == "R",
                      .is_in_kernel = status.field(ProcessStatus::kState) == "D"};
    }
  }
  return threads;
}

}  // namespace strait::launch
