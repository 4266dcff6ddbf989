// The finding slow_link: some ranks need longer than others for the same transfer between GPUs.
//
// The rank that comes last waits for nobody, so the quickest kernel of a group is all transfer.
#include <fmt/core.h>

#include <map>
#include <set>
#include <tuple>

#include "base/units.h"
#include "reading/analysis/findings/findings.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/waits/gpu_hang.h"
#include "reading/analysis/waits/late_gpus.h"

namespace strait::analysis {
namespace {

constexpr uint64_t kFewestTransfers = 8;
constexpr int64_t kLeastFactor = 2;

// The ranks of a communicator, or the two ends of its messages, at one size.
struct Group {
  std::set<int64_t> ranks;
  std::set<std::string> hosts;
  endpoints::GpuOperation quickest;
  uint64_t count = UINT64_MAX;
  int64_t exposed_ns = 0;

  [[nodiscard]] int64_t time_ns() const { return quickest.end_ns - quickest.start_ns; }
  [[nodiscard]] int64_t size() const { return quickest.channel.is_collective() ? quickest.ranks : 2; }
};

std::vector<Group> find_groups(const Evidence& evidence, const waits::Blame& blame) {
  const std::set<int64_t> sharing = waits::find_sharing_ranks(evidence, blame);
  std::map<std::pair<uint64_t, uint64_t>, Group> groups;
  for (const waits::RankSummary& summary : blame.summaries) {
    if (sharing.contains(summary.rank)) continue;
    for (const auto& [key, transfers] : summary.gpu.transfers) {
      Group& group = groups[key];
      const endpoints::GpuOperation& own = transfers.quickest;
      if (group.ranks.empty() || own.end_ns - own.start_ns < group.time_ns()) group.quickest = own;
      group.ranks.insert(summary.rank);
      group.hosts.insert(waits::profile_of(evidence, summary.rank).process->host);
      group.count = std::min(group.count, transfers.count);
      group.exposed_ns += transfers.exposed_ns;
    }
  }
  std::vector<Group> whole;
  for (auto& [key, group] : groups) {
    if (group.count >= kFewestTransfers && std::ssize(group.ranks) == group.size()) {
      whole.push_back(std::move(group));
    }
  }
  return whole;
}

Finding describe(const Evidence& evidence, const Group& slow, const Group& usual, int64_t cost_ns) {
  const endpoints::CallSite call = slow.quickest.call;
  return {
      .id = "slow_link",
      .cost_ns = cost_ns,
      .function = evidence.recording.strings[evidence.recording.functions[call.function].name],
      .site = call.site,
      .summary = fmt::format(
          "The link between {} is slow: {} takes {} once all have arrived, and {} between {}.",
          describe_ranks(slow.ranks), waits::describe_call(evidence, call), format_duration(slow.time_ns()),
          format_duration(usual.time_ns()), describe_ranks(usual.ranks)),
      .evidence = {fmt::format("Both are the quickest of at least {} of {}, on {}.",
                               format_count(std::min(slow.count, usual.count), "transfer"),
                               format_bytes(slow.quickest.arguments.block_bytes),
                               format_count(slow.hosts.size(), "host"))},
      .advice = fmt::format("Test the links of these ranks, which start on {}, with nccl-tests or "
                            "rccl-tests. NCCL_DEBUG=INFO shows which transport and network card each uses.",
                            *slow.hosts.begin())};
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  // Links within a host are rightly faster than those between hosts.
  using Likeness = std::tuple<format::Operation, uint64_t, int64_t, size_t>;
  std::map<Likeness, std::vector<Group>> alike;
  for (Group& group : find_groups(evidence, clues.blame)) {
    const endpoints::GpuOperation& any = group.quickest;
    const format::Operation operation =
        any.channel.is_collective() ? evidence.recording.functions[any.call.function].meaning.operation
                                    : format::Operation::kSend;
    alike[{operation, any.arguments.block_bytes, group.size(), group.hosts.size()}].push_back(
        std::move(group));
  }
  std::map<std::set<int64_t>, std::pair<Finding, int64_t>> by_ranks;  // the costliest size, and the sum
  for (auto& [likeness, groups] : alike) {
    std::ranges::stable_sort(groups, {}, &Group::time_ns);
    const Group& usual = groups[(groups.size() - 1) / 2];
    for (const Group& group : groups) {
      if (group.time_ns() <= kLeastFactor * usual.time_ns()) continue;
      const int64_t cost_ns =
          std::min(group.exposed_ns,
                   (group.time_ns() - usual.time_ns()) * static_cast<int64_t>(group.count) * group.size());
      auto& [finding, sum_ns] = by_ranks[group.ranks];
      if (cost_ns > finding.cost_ns) finding = describe(evidence, group, usual, cost_ns);
      sum_ns += cost_ns;
    }
  }
  std::vector<Finding> found;
  for (auto& [ranks, costs] : by_ranks) {
    if (is_notable(costs.second, clues.total_ns)) {
      found.emplace_back(std::move(costs.first)).cost_ns = costs.second;
    }
  }
  return found;
}

}  // namespace

const Detector kSlowLink{nullptr, explain};

}  // namespace strait::analysis
