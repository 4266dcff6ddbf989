#include "reading/trace/workers.h"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "base/text.h"
#include "reading/trace/time_range.h"
#include "reading/trace/worker_groups.h"

namespace strait::trace {
namespace {

using format::RankClaim;
using format::RankSource;

// The processes of one slot that have the variables of one worker.
using Family = std::pair<int64_t, uint64_t>;

std::optional<Family> family_of(const Process& process) {
  const RankClaim* claim = claim_by_variables(process);
  if (claim == nullptr || claim->source == RankSource::kInheritedVariables) return std::nullopt;
  return Family{process.slot, claim->worker};
}

bool has_traced_calls(const Process& process) {
  using enum format::Paradigm;
  return std::ranges::any_of(process.functions, [](const Function* function) {
    return function != nullptr && !function->is(kHost) && !function->is(kOther);
  });
}

// torch.multiprocessing passes the rank as an argument, so without NCCL only the worker's stacks give it
// away.
std::vector<bool> find_stacks_under_spawn(const Recording& recording) {
  std::vector<bool> found(recording.stacks.size());
  for (size_t index = 1; index < found.size(); ++index) {
    const Stack& stack = recording.stacks[index];
    const Module& module = recording.modules[recording.sites[stack.site].module];
    found[index] = found[stack.caller] ||
                   (module.function == "_wrap" && module.path.ends_with("/torch/multiprocessing/spawn.py"));
  }
  return found;
}

// One start of all the workers of a job.
struct Attempt {
  Numbering numbering;
  int64_t size;
  std::map<int64_t, Process*> members;  // by rank
  const Function* collective = nullptr;
};

class RankAssigner {
 public:
  explicit RankAssigner(Recording& recording) : recording_(recording), all_(recording.processes) {
    for (Process& process : all_) by_pid_[{process.slot, process.pid}].push_back(&process);
    for (auto& [slot, launch] : recording.launches) {
      if (launch.end) match_ends(slot, launch.end->children);
    }
  }

  void assign() && {
    trust_siblings();
    for (WorkerGroup& group : group_by_communicators(recording_)) add_group(std::move(group));
    for (Process& process : all_) {
      if (process.must_finish && is_in_larger_job(process)) workers_.insert(&process);
    }
    add_workers_by_variables();
    add_spawned_workers();
    add_workers_by_slot();
    number_launches(gather_attempts());
    mark_hosts();
    adopt_and_leave_out();
  }

 private:
  // Ids are reused, and a process has a new log after exec. So this is the latest that had begun by then.
  [[nodiscard]] Process* find(int64_t slot, uint32_t pid, int64_t time_ns) const {
    const auto logs = by_pid_.find({slot, pid});
    if (logs == by_pid_.end()) return nullptr;
    const auto later = std::ranges::upper_bound(logs->second, time_ns, {}, &Process::start_ns);
    return later != logs->second.begin() ? later[-1] : nullptr;
  }

  // Nearest first. Those that left no log are passed over.
  [[nodiscard]] std::vector<Process*> ancestors_of(const Process& process) const {
    std::vector<Process*> found;
    for (const uint32_t pid : process.ancestors) {
      if (Process* ancestor = find(process.slot, pid, process.start_ns)) found.push_back(ancestor);
    }
    return found;
  }

  void match_ends(int64_t slot, std::vector<format::RankEnd>& ends) {
    for (format::RankEnd& end : ends) {
      end.end_unix_ns = possible_time(end.end_unix_ns);
      const int64_t end_ns = end.end_unix_ns - recording_.origin_unix_ns;
      if (const Process* process = find(slot, static_cast<uint32_t>(end.pid), end_ns)) ends_[process] = &end;
    }
  }

  [[nodiscard]] int64_t end_ns_of(const Process& process) const {
    const auto end = ends_.find(&process);
    if (end != ends_.end()) return end->second->end_unix_ns - recording_.origin_unix_ns;
    return process.exited ? process.end_ns : INT64_MAX;
  }

  // Of a wrapper script, its program and that one's children, the one that stands for them all.
  [[nodiscard]] Process* longest_lived(const std::vector<Process*>& processes) const {
    const auto life_ns = [&](const Process* process) {
      const Process& last = *by_pid_.at({process->slot, process->pid}).back();
      return end_ns_of(process->exited ? *process : last) - std::max<int64_t>(process->start_ns, 0);
    };
    const uint32_t pid = (*std::ranges::max_element(processes, {}, life_ns))->pid;
    return *std::find_if(processes.rbegin(), processes.rend(),
                         [&](const Process* p) { return p->pid == pid; });
  }

  // A script may give one of its workers the very variables that it has inherited.
  void trust_siblings() {
    std::set<std::tuple<int64_t, uint32_t, uint64_t>> parents;
    for (const Process& process : all_) {
      if (family_of(process)) {
        parents.emplace(process.slot, process.parent_pid, claim_by_variables(process)->job);
      }
    }
    for (Process& process : all_) {
      for (RankClaim& claim : process.claims) {
        if (claim.source == RankSource::kInheritedVariables &&
            parents.contains({process.slot, process.parent_pid, claim.job})) {
          claim.source = RankSource::kVariables;
        }
      }
    }
  }

  void add_group(WorkerGroup group) {
    for (const auto& [rank, process] : group.members) {
      workers_.insert(process);
      if (group.numbering != Numbering::kSlots) hosts_.insert(process->slot);
      const std::optional<Family> family = family_of(*process);
      if (family) {
        families_.try_emplace(*family, group.numbering == Numbering::kVariables ? process : nullptr);
      }
    }
    groups_.push_back(std::move(group));
  }

  // Variables that a process shares with the launcher of other workers are stale. A process that has set
  // them itself may have done so for its children.
  std::set<const Process*> find_launchers() {
    std::set<const Process*> launchers;
    for (const Process& process : all_) {
      const std::optional<Family> family = family_of(process);
      for (const Process* ancestor : family ? ancestors_of(process) : std::vector<Process*>()) {
        const std::optional<Family> above = family_of(*ancestor);
        if (!above || above == family || workers_.contains(ancestor)) continue;
        launchers.insert(ancestor);
        if (claim_by_variables(*ancestor)->source == RankSource::kVariables) families_.try_emplace(*above);
      }
    }
    return launchers;
  }

  void add_workers_by_variables() {
    for (const Process* worker : workers_) {
      if (const std::optional<Family> family = family_of(*worker)) families_.try_emplace(*family);
    }
    launchers_ = find_launchers();
    std::map<Family, std::vector<Process*>> unclaimed;
    for (Process& process : all_) {
      const std::optional<Family> family = family_of(process);
      if (family && !families_.contains(*family) && !launchers_.contains(&process) &&
          worker_above(process) == nullptr && !is_in_larger_job(process)) {
        unclaimed[*family].push_back(&process);
      }
    }
    for (const auto& [family, processes] : unclaimed) {
      Process* worker = longest_lived(processes);
      const RankClaim& claim = *claim_by_variables(*worker);
      add_group({Numbering::kVariables, claim.job, claim.size, {{claim.rank, worker}}});
    }
  }

  // mp.spawn starts its workers in the order of their ranks.
  void add_spawned_workers() {
    if (!groups_.empty()) return;
    std::map<std::pair<int64_t, uint32_t>, std::vector<Process*>> by_parent;
    std::set<const Process*> spawned;
    const std::vector<bool> stacks = find_stacks_under_spawn(recording_);
    const auto is_under_spawn = [&](uint32_t stack) { return stacks[stack]; };
    for (Process& process : all_) {
      const auto is_spawned = [&](const Process* ancestor) { return spawned.contains(ancestor); };
      if (is_in_larger_job(process) || slots_in_job(recording_, process) != 1 ||
          std::ranges::none_of(process.stacks, is_under_spawn) ||
          std::ranges::any_of(ancestors_of(process), is_spawned)) {
        continue;
      }
      spawned.insert(&process);
      by_parent[{process.slot, process.parent_pid}].push_back(&process);
    }
    for (const auto& [parent, workers] : by_parent) {
      for (auto first = workers.begin(); first != workers.end();) {
        const auto is_later = [&](const Process* next) { return next->start_ns > end_ns_of(**first); };
        std::vector<Process*> together(first, std::find_if(first + 1, workers.end(), is_later));
        std::ranges::sort(together, {}, &Process::pid);
        WorkerGroup group{Numbering::kOrder, 0, std::ssize(together)};
        for (Process* worker : together) group.members.emplace_back(std::ssize(group.members), worker);
        add_group(std::move(group));
        first += std::ssize(together);
      }
    }
  }

  // A rank that never got as far as NCCL is still one that the others wait for.
  void add_workers_by_slot() {
    if (std::ranges::count(groups_, Numbering::kSlots, &WorkerGroup::numbering) == 0) return;
    std::map<int64_t, std::vector<Process*>> by_slot;
    for (Process& process : all_) by_slot[process.slot].push_back(&process);
    for (const Process* worker : workers_) by_slot.erase(worker->slot);
    for (const auto& [slot, processes] : by_slot) {
      const int64_t size = slots_in_job(recording_, *processes[0]);
      if (size > 1) add_group({Numbering::kSlots, 0, size, {{slot, longest_lived(processes)}}});
    }
  }

  // Counts of restarts differ between nodes, so a job has started again when one of its ranks has.
  std::vector<Attempt> gather_attempts() {
    const auto start_of = [](const WorkerGroup& group) { return group.members[0].second->start_ns; };
    std::ranges::stable_sort(groups_, {}, start_of);
    std::vector<Attempt> attempts;
    std::map<std::tuple<Numbering, uint64_t, int64_t>, size_t> latest;
    for (const WorkerGroup& group : groups_) {
      auto [entry, is_new] = latest.try_emplace({group.numbering, group.job, group.size});
      const auto is_taken = [&, at = entry->second](const auto& member) {
        return attempts[at].members.contains(member.first);
      };
      if (is_new || std::ranges::any_of(group.members, is_taken)) {
        entry->second = attempts.size();
        attempts.push_back({group.numbering, group.size});
      }
      Attempt& attempt = attempts[entry->second];
      attempt.members.insert(group.members.begin(), group.members.end());
      if (attempt.collective == nullptr && group.size > 1) {
        attempt.collective = find_gpu_collective(*group.members[0].second);
      }
    }
    return attempts;
  }

  // The jobs whose waits can be matched come first, since their numbers index a list.
  void number_launches(std::vector<Attempt> attempts) {
    for (const Attempt& attempt : attempts) {
      for (const auto& [rank, worker] : attempt.members) worker->must_finish = false;
    }
    uint32_t count = 0;
    std::map<int64_t, uint32_t> by_rank;
    for (Process& process : all_) {
      if (process.must_finish) count = std::max(count, (process.launch = by_rank[process.rank]++) + 1);
    }
    std::ranges::stable_partition(attempts, [](const Attempt& a) { return a.collective != nullptr; });
    for (const Attempt& attempt : attempts) {
      bool is_used = false;
      for (const auto& [rank, worker] : attempt.members) {
        worker->rank = rank;
        worker->world_size = attempt.size;
        worker->launch = count;
        worker->is_worker = true;
        worker->must_finish = attempt.collective != nullptr;
        worker->standard = worker->must_finish ? to_upper(recording_.strings[attempt.collective->layer]) : "";
        is_used |= is_wanted(*worker);
      }
      count += is_used ? 1 : 0;
    }
  }

  // A worker whose rank was not known when it started has been recorded in spite of the filter.
  [[nodiscard]] bool is_wanted(const Process& worker) const {
    const auto launch = recording_.launches.find(worker.slot);
    if (!worker.is_worker || launch == recording_.launches.end() || !launch->second.start) return true;
    bool is_any_in_job = false;
    for (const auto& [first, last] : launch->second.start->recorded_workers) {
      if (first <= worker.rank && worker.rank <= last) return true;
      is_any_in_job |= first < worker.world_size;
    }
    return !is_any_in_job;
  }

  void mark_hosts() {
    std::set<int64_t> used;
    for (const Process* worker : workers_) used.insert(worker->slot);
    // Beside nodes with workers, one without has not started any, or none that is recorded.
    for (const auto& [slot, launch] : recording_.launches) {
      if (!hosts_.empty() && !used.contains(slot)) hosts_.insert(slot);
    }
    // A script hides an mpirun.
    for (const Process* worker : workers_) {
      if (worker->rank != worker->slot && worker->ancestors.size() > 1) hosts_.insert(worker->slot);
    }
    for (const int64_t slot : hosts_) recording_.launches[slot].has_workers = true;
  }

  [[nodiscard]] Process* worker_above(const Process& process) const {
    for (Process* ancestor : ancestors_of(process)) {
      if (workers_.contains(ancestor)) return ancestor;
    }
    return nullptr;
  }

  [[nodiscard]] Process* worker_of(Process& process) const {
    if (workers_.contains(&process)) return &process;
    if (Process* above = worker_above(process)) return above;
    // It has become the worker through exec.
    Process* last = by_pid_.at({process.slot, process.pid}).back();
    if (!process.exited && workers_.contains(last)) return last;
    const std::optional<Family> family = launchers_.contains(&process) ? std::nullopt : family_of(process);
    const auto found = family ? families_.find(*family) : families_.end();
    return found != families_.end() ? found->second : nullptr;
  }

  void join_worker(Process& process, const Process& worker) {
    process.rank = worker.rank;
    Launch& launch = recording_.launches[process.slot];
    if (launch.has_workers) launch.ranks.insert(worker.rank);
    if (const auto end = ends_.find(&worker); end != ends_.end()) {
      process.child_end = static_cast<int32_t>(end->second - launch.end->children.data());
      ++end->second->logs;
    }
    if (!process.is_worker || !process.must_finish) return;
    const format::RankEnd* end = recording_.end_of(process);
    process.finished = end != nullptr ? end->signal == 0 && end->exit_code == 0 : process.exited;
  }

  void adopt_and_leave_out() {
    std::set<const Process*> left_out;
    for (Process& process : all_) {
      const bool is_hosted = hosts_.contains(process.slot);
      if (!is_hosted && !process.is_worker) continue;
      const Process* worker = worker_of(process);
      if (worker != nullptr && is_wanted(*worker)) {
        join_worker(process, *worker);
      } else if (worker != nullptr ||
                 (!process.must_finish && (!groups_.empty() || !has_traced_calls(process)))) {
        left_out.insert(&process);
        ++recording_.launches[process.slot].logs_left_out;
        if (worker == nullptr && process.uses(format::FieldKind::kGridX)) {
          recording_.notices.push_back(
              fmt::format("process {} of {} is no rank of the job, so its work is left out", process.pid,
                          process.program()));
        }
      }
    }
    if (left_out.empty()) return;
    std::vector<Process> kept;
    for (Process& process : all_) {
      if (!left_out.contains(&process)) kept.push_back(std::move(process));
    }
    all_ = std::move(kept);
  }

  Recording& recording_;
  std::vector<Process>& all_;
  std::map<std::pair<int64_t, uint32_t>, std::vector<Process*>> by_pid_;  // by slot too
  std::map<const Process*, format::RankEnd*> ends_;
  std::vector<WorkerGroup> groups_;
  std::set<const Process*> workers_;  // those of MPI too
  std::set<const Process*> launchers_;
  std::map<Family, Process*> families_;  // their workers; null where the variables give no rank
  std::set<int64_t> hosts_;              // the slots that stand for more than a rank of their own number
};

}  // namespace

void assign_ranks(Recording& recording) { RankAssigner(recording).assign(); }

}  // namespace strait::trace
