#include "recording/launch/orphans.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace strait::launch {
namespace {

constexpr useconds_t kPollUs = 2'000;
constexpr int kGracePolls = 100;
constexpr useconds_t kSlowPollUs = 200'000;

std::vector<pid_t> reap_and_list(const std::vector<pid_t>& own) {
  std::vector<pid_t> running;
  const std::string children = read_file(fmt::format("/proc/self/task/{}/children", getpid())).value_or("");
  for (const std::string& word : split(children, " ")) {
    const auto pid = static_cast<pid_t>(parse_integer(word).value_or(0));
    if (pid > 0 && std::ranges::count(own, pid) == 0 && waitpid(pid, nullptr, WNOHANG) == 0) {
      running.push_back(pid);
    }
  }
  return running;
}

}  // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void reap_orphans(const std::vector<pid_t>& own) { reap_and_list(own); }

std::vector<pid_t> list_orphans(const std::vector<pid_t>& own) {
  for (int poll = 0;; ++poll) {
    // One that ends while the list is read leaves children that are not in it, so it is read again.
    reap_orphans(own);
    std::vector<pid_t> running = reap_and_list(own);
    if (running.empty() || poll == kGracePolls) return running;
    usleep(kPollUs);
  }
}

// A zombie has no program either, and in a container nobody may ever reap it.
void wait_for_end_of(const std::vector<pid_t>& orphans) {
  for (const pid_t pid : orphans) {
    while (path_exists(fmt::format("/proc/{}/exe", pid))) usleep(kSlowPollUs);
  }
}

}  // namespace strait::launch
