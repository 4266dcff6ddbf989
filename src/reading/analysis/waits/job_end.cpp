#include "reading/analysis/waits/job_end.h"

#include <algorithm>
#include <csignal>
#include <set>

namespace strait::analysis::waits {
namespace {

constexpr int64_t kUnusualFactor = 4;
constexpr int64_t kShortestUnusualNs = 250'000'000;
// Slurm gives the ranks half of this between its first signal and its last.
constexpr int64_t kLongestStopNs = 60'000'000'000;

// SIGKILL is not among them. Sent to a whole job it takes the launcher too, which then records no end.
constexpr std::array kRequestsToStop{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2};

}  // namespace

JobEnd::JobEnd(const Job& job) : recording_(*job.recording) {
  std::set<std::pair<int, int>> ways;
  for (const trace::Process* process : job.processes) {
    if (!process->finished) first_end_ns_ = std::min(first_end_ns_, process->end_ns);
    const format::RankEnd* end = recording_.end_of(*process);
    ways.insert(end != nullptr ? std::pair(end->signal, end->exit_code) : std::pair(-1, -1));
  }
  have_ended_alike_ = ways.size() == 1;
}

bool JobEnd::has_failed(const trace::Process& process) const {
  const format::RankEnd* end = recording_.end_of(process);
  return end != nullptr && !have_ended_alike_ && std::ranges::count(kRequestsToStop, end->signal) == 0;
}

// While a job is being stopped, those that are left wait for those that are gone.
int64_t JobEnd::waited_ns(const trace::Process& process, int64_t since_ns) const {
  return (process.end_ns - first_end_ns_ < kLongestStopNs ? first_end_ns_ : process.end_ns) - since_ns;
}

bool JobEnd::is_unusual(const RankSummary& summary, CallSite call, int64_t waited_ns) {
  if (summary.longest_ns.empty()) return true;
  const auto longest = summary.longest_ns.find(call);
  return waited_ns > kShortestUnusualNs &&
         (longest == summary.longest_ns.end() || waited_ns / kUnusualFactor > longest->second);
}

}  // namespace strait::analysis::waits
