#include "reading/trace/worker_groups.h"

#include <numeric>
#include <ranges>
#include <set>

namespace strait::trace {
namespace {

using format::RankClaim;
using format::RankSource;
using Members = std::vector<Process*>;

// The communicators in which the process is one rank of several. In others it drives several GPUs itself.
std::vector<RankClaim> memberships_of(const Process& process) {
  std::map<uint64_t, std::set<int64_t>> ranks;
  for (const RankClaim& claim : process.claims) {
    if (claim.source == RankSource::kCommunicator) ranks[claim.job].insert(claim.rank);
  }
  std::vector<RankClaim> own;
  for (const RankClaim& claim : process.claims) {
    if (claim.source != RankSource::kCommunicator) continue;
    if (std::exchange(ranks[claim.job], {}).size() == 1 && claim.size > 1) own.push_back(claim);
  }
  return own;
}

std::vector<Members> connect(Recording& recording) {
  std::vector<Process>& all = recording.processes;
  std::vector<size_t> leaders(all.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](size_t index) {
    while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
    return index;
  };
  std::map<uint64_t, std::map<int64_t, size_t>> holders;  // by communicator and rank
  for (size_t index = 0; index < all.size(); ++index) {
    for (const RankClaim& claim : all[index].claims) {
      if (claim.source != RankSource::kCommunicator) continue;
      std::map<int64_t, size_t>& known = holders[claim.job];
      // NCCL_COMM_ID gives the communicators of a later job the same identity.
      const auto holder = known.find(claim.rank);
      if (holder != known.end() && leader_of(holder->second) != leader_of(index)) known.clear();
      if (!known.empty()) leaders[leader_of(index)] = leader_of(known.begin()->second);
      known.try_emplace(claim.rank, index);
    }
  }
  std::map<size_t, Members> by_leader;
  for (size_t index = 0; index < all.size(); ++index) {
    if (find_gpu_collective(all[index]) != nullptr) by_leader[leader_of(index)].push_back(&all[index]);
  }
  std::vector<Members> groups;
  groups.reserve(by_leader.size());
  for (auto& [leader, members] : by_leader) groups.push_back(std::move(members));
  return groups;
}

// Empty unless `claim_of` gives every member a rank of its own, in one job that has room for `least_size`.
template <class ClaimOf>
std::optional<WorkerGroup> number_by(Numbering numbering, const Members& members, int64_t least_size,
                                     ClaimOf claim_of) {
  WorkerGroup group{.numbering = numbering};
  std::set<int64_t> taken;
  for (Process* process : members) {
    const std::optional<RankClaim> claim = claim_of(*process);
    if (!claim || claim->size < least_size || !taken.insert(claim->rank).second) return std::nullopt;
    if (!group.members.empty() && claim->size != group.size) return std::nullopt;
    group.job = claim->job;
    group.size = claim->size;
    group.members.emplace_back(claim->rank, process);
  }
  return group;
}

// Inherited variables may be stale, and count only if they say what a communicator says.
bool has_trusted_variables(const Process* process) {
  const RankClaim* claim = claim_by_variables(*process);
  if (claim == nullptr || claim->source != RankSource::kInheritedVariables) return claim != nullptr;
  return std::ranges::any_of(memberships_of(*process), [&](const RankClaim& member) {
    return member.rank == claim->rank && member.size == claim->size;
  });
}

std::optional<WorkerGroup> number_group(const Recording& recording, const Members& members) {
  RankClaim largest;
  for (const Process* process : members) {
    for (const RankClaim& claim : memberships_of(*process)) {
      largest = claim.size > largest.size ? claim : largest;
    }
  }
  const auto by_slot = [&](const Process& process) {
    return std::optional(RankClaim{.rank = process.slot, .size = slots_in_job(recording, process)});
  };
  const auto by_variables = [](const Process& process) {
    const RankClaim* claim = claim_by_variables(process);
    return claim != nullptr ? std::optional(*claim) : std::nullopt;
  };
  const auto by_communicator = [&](const Process& process) {
    const std::vector<RankClaim> own = memberships_of(process);
    const auto found = std::ranges::find(own, largest.job, &RankClaim::job);
    return found != own.end() ? std::optional(*found) : std::nullopt;
  };
  const auto is_launchers_rank = [](const Process* process) {
    const RankClaim* claim = claim_by_variables(*process);
    return claim == nullptr || claim->source == RankSource::kInheritedVariables;
  };

  std::optional<WorkerGroup> slots =
      number_by(Numbering::kSlots, members, std::max<int64_t>(largest.size, 2), by_slot);
  if (slots && std::ranges::all_of(members, is_launchers_rank)) return slots;
  if (std::ranges::any_of(members, has_trusted_variables)) {
    if (auto group = number_by(Numbering::kVariables, members, largest.size, by_variables)) return group;
  }
  if (slots) return slots;
  // The program itself, with nobody else in sight.
  if (members.size() == 1 && (members[0]->ancestors.size() <= 1 || largest.size == 0)) return std::nullopt;
  if (auto group = number_by(Numbering::kCommunicator, members, 0, by_communicator)) return group;

  Members in_order = members;
  std::ranges::stable_sort(in_order, {}, [](const Process* p) { return std::pair(p->slot, p->pid); });
  int64_t next = 0;
  return number_by(Numbering::kOrder, in_order, 0, [&](const Process& /*process*/) {
    return std::optional(RankClaim{.rank = next++, .size = std::ssize(members)});
  });
}

}  // namespace

const RankClaim* claim_by_variables(const Process& process) {
  for (const RankClaim& claim : std::views::reverse(process.claims)) {
    if (claim.source != RankSource::kCommunicator) return &claim;
  }
  return nullptr;
}

const Function* find_gpu_collective(const Process& process) {
  const auto found = std::ranges::find_if(process.functions, [](const Function* function) {
    return function != nullptr && function->is(format::Paradigm::kGpuCollectives);
  });
  return found != process.functions.end() ? *found : nullptr;
}

int64_t slots_in_job(const Recording& recording, const Process& process) {
  const auto launch = recording.launches.find(process.slot);
  const int64_t size =
      launch != recording.launches.end() && launch->second.start ? launch->second.start->job_size : 0;
  return size > process.slot && size <= kMaxRanks ? size : 0;
}

std::vector<WorkerGroup> group_by_communicators(Recording& recording) {
  std::vector<WorkerGroup> groups;
  for (const Members& members : connect(recording)) {
    if (std::ranges::any_of(members, [](const Process* p) { return is_in_larger_job(*p); })) continue;
    if (std::optional<WorkerGroup> group = number_group(recording, members)) {
      groups.push_back(std::move(*group));
    }
  }
  return groups;
}

}  // namespace strait::trace
