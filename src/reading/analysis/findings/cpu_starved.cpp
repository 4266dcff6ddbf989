// The finding cpu_starved: ranks or threads that could have run, and had no core.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/analysis/findings/findings.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/waits/blame.h"

namespace strait::analysis {
namespace {

constexpr size_t kMostGroups = 3;

struct CoreLosses {
  std::map<int64_t, int64_t> by_rank_ns;
  int64_t passed_on_ns = 0;  // the waits of other ranks that follow from those
  int64_t total_ns = 0;      // the time of all ranks
};

CoreLosses losses_of(const Evidence& evidence, const Clues& clues) {
  const waits::Origin& origin = clues.blame.origins[waits::kNoCoreOrigin];
  CoreLosses losses{clues.blame.no_core_ns, origin.cost_ns() + origin.uncharged_ns, clues.total_ns};
  if (!clues.blame.summaries.empty()) return losses;
  for (const RankProfile& rank : evidence.profile.ranks) {
    losses.by_rank_ns[rank.rank] = rank.no_core.outside_calls_ns;
    losses.total_ns += rank.wall_ns();
  }
  return losses;
}

// The ranks of one host that may run on the same cores.
struct Group {
  std::string host;
  CoreSupply supply;  // with the threads of all its ranks
  std::set<int64_t> ranks;
  int64_t lost_ns = 0;
  int64_t host_threads = 0;  // of all the host's groups
  int64_t host_ranks = 0;

  [[nodiscard]] bool is_throttled() const {
    return supply.quota_millicores != 0 &&
           supply.quota_millicores < 1000 * std::min(host_threads, supply.host_cores);
  }
  [[nodiscard]] bool is_oversubscribed() const { return supply.threads > supply.cores; }
};

// Costliest first.
std::vector<Group> group_ranks(const Evidence& evidence, const CoreLosses& losses) {
  std::map<std::pair<std::string, trace::StringId>, Group> by_cpus;
  std::map<std::string, std::pair<int64_t, int64_t>> by_host;
  for (const RankProfile& rank : evidence.profile.ranks) {
    const auto lost = losses.by_rank_ns.find(rank.rank);
    if (lost == losses.by_rank_ns.end() || rank.no_core.by_supply_ns.empty()) continue;
    const CoreSupply usual = largest(rank.no_core.by_supply_ns).front().first;
    const std::string& host = rank.process->host;
    const auto [entry, is_new] = by_cpus.try_emplace({host, usual.cpus}, Group{host, usual});
    if (!is_new) entry->second.supply.threads += usual.threads;
    entry->second.ranks.insert(rank.rank);
    entry->second.lost_ns += lost->second;
    by_host[host].first += usual.threads;
    ++by_host[host].second;
  }
  std::vector<Group> groups;
  for (auto& [key, group] : by_cpus) {
    std::tie(group.host_threads, group.host_ranks) = by_host[group.host];
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::lost_ns);
  return groups;
}

std::string describe(const Evidence& evidence, const Group& group) {
  const CoreSupply& supply = group.supply;
  const std::string who = describe_ranks_first(group.ranks);
  const bool is_one = group.ranks.size() == 1;
  const std::string threads = format_count(supply.threads, "busy thread");
  const std::string cores =
      fmt::format("{} (CPU{} {} of {})", format_count(supply.cores, "core"), supply.cores == 1 ? "" : "s",
                  evidence.recording.strings[supply.cpus], group.host);
  const char* runs = is_one ? "runs" : "run";
  if (group.is_throttled()) {
    return fmt::format("{} {} {} on {}, but a cgroup allows only {:g} cores' worth of CPU time", who, runs,
                       threads, cores, static_cast<double>(supply.quota_millicores) / 1000);
  }
  if (group.is_oversubscribed()) return fmt::format("{} {} {} on {}", who, runs, threads, cores);
  return fmt::format("{} {} {} on {}, where something else runs too", who, runs, threads, cores);
}

std::string advice_for(const Group& group) {
  const int64_t threads = std::max<int64_t>(group.supply.threads / std::ssize(group.ranks), 1);
  if (group.is_throttled()) {
    return fmt::format(
        "Raise the CPU limit of the container or the job to {}, or run fewer ranks and threads.",
        format_count(group.host_threads, "core"));
  }
  const std::string binding = fmt::format(
      "`mpirun --map-by slot:PE={0} --bind-to core` (Open MPI), `mpiexec -bind-to core:{0}` (MPICH) or "
      "`srun --cpus-per-task={0} --cpu-bind=cores`",
      threads);
  if (group.host_threads > group.supply.host_cores) {
    return fmt::format(
        "{} has {} for {}. Run fewer {} on it, and bind each rank to cores of its own with {}.", group.host,
        format_count(group.supply.host_cores, "core"), format_count(group.host_threads, "busy thread"),
        group.host_threads > group.host_ranks ? "threads (OMP_NUM_THREADS) or ranks" : "ranks",
        "`--bind-to core` or `srun --cpu-bind=cores`");
  }
  if (group.is_oversubscribed()) {
    return fmt::format("Give each rank {} of its own, with {}. Check that no taskset narrows that.",
                       format_count(threads, "core"), binding);
  }
  return fmt::format(
      "Look for other processes on these cores with `top`, or ask for the host to yourself "
      "(`srun --exclusive`). Keep the ranks apart with {}.",
      binding);
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  const CoreLosses losses = losses_of(evidence, clues);
  int64_t lost_ns = 0;
  for (const auto& [rank, time_ns] : losses.by_rank_ns) lost_ns += time_ns;
  const int64_t cost_ns = lost_ns + losses.passed_on_ns;
  if (!is_starvation(cost_ns, losses.total_ns)) return {};
  const std::vector<Group> groups = group_ranks(evidence, losses);
  if (groups.empty()) return {};

  Finding finding{.id = "cpu_starved", .cost_ns = cost_ns, .advice = advice_for(groups.front())};
  finding.summary = fmt::format("{}; waiting for a core costs {}.", describe(evidence, groups.front()),
                                format_duration(cost_ns));
  finding.evidence.push_back(
      fmt::format("For {} a rank could have gone on and had no core. That is in no rank's blame.",
                  format_duration(lost_ns)));
  if (losses.passed_on_ns > cost_ns / 100) {
    finding.evidence.push_back(
        fmt::format("Other ranks wait {} for those.", format_duration(losses.passed_on_ns)));
  }
  const auto notable = static_cast<size_t>(std::ranges::count_if(
      groups, [&](const Group& group) { return group.lost_ns >= groups.front().lost_ns / 10; }));
  for (size_t i = 1; i < std::min(notable, kMostGroups); ++i) {
    finding.evidence.push_back(fmt::format("{}, at a loss of {}.", describe(evidence, groups[i]),
                                           format_duration(groups[i].lost_ns)));
  }
  if (notable > kMostGroups) {
    finding.evidence.push_back(
        fmt::format("Ranks lack cores in {} too.", format_count(notable - kMostGroups, "other place")));
  }
  finding.cause = Cause{.kind = Cause::Kind::kNoCore, .excess_ns = lost_ns};
  return {finding};
}

}  // namespace

const Detector kCpuStarved{nullptr, explain};

}  // namespace strait::analysis
