#include "reading/analysis/waits/roster.h"

#include <map>

#include "base/text.h"
#include "reading/trace/timebase.h"

namespace strait::analysis::waits {
namespace {

Role role_of(const trace::Recording& recording, const trace::Function& function) {
  if (recording.strings[function.layer] != "mpi" || function.is_span) return Role::kNotMpi;
  std::string name = to_lower(recording.strings[function.name]);
  if (!name.starts_with("mpi_")) return Role::kPlain;
  name.erase(0, 4);
  if (name.ends_with("_c")) name.resize(name.size() - 2);

  if (is_listed("init init_thread session_init", name)) return Role::kInit;
  if (name == "finalize") return Role::kFinalize;
  if (name.ends_with("probe")) return Role::kProbe;
  if (name.ends_with("_init")) return Role::kPlain;
  const bool has_request = function.at.has(format::FieldKind::kRequest);
  if (function.fields.size() > 1 && recording.strings[function.fields[1].name] == "sequence") {
    if (has_request) name.erase(0, 1);
    if (is_listed("barrier allreduce allgather alltoall reduce_scatter_block", name)) return Role::kEveryone;
    return is_listed("bcast scatter scatterv", name) ? Role::kFromRoot : Role::kCollective;
  }
  if (has_request) return Role::kPlain;
  if (name == "win_fence") return Role::kFence;
  if (name.starts_with("intercomm_create") || is_listed("comm_create_group comm_create_from_group", name)) {
    return Role::kFormsGroup;
  }
  for (const char* prefix : {"comm_", "intercomm_", "cart_", "graph_", "dist_graph_", "win_"}) {
    if (name.starts_with(prefix)) return Role::kUnmatched;
  }
  const bool files_together = is_listed("file_open file_close file_set_view file_sync", name) ||
                              name.ends_with("_all") || name.ends_with("_ordered") || name.ends_with("_end");
  return files_together ? Role::kUnmatched : Role::kPlain;
}

void number_members(Roster& job, size_t ranks) {
  job.members.assign(ranks, job.nobody());
  for (int32_t member = 0; member < job.nobody(); ++member) job.members[job.processes[member]->rank] = member;
}

}  // namespace

Roster outer_members(const Roster& job) {
  std::map<uint32_t, std::pair<int32_t, int32_t>> ends;
  for (int32_t member = 0; member < job.nobody(); ++member) {
    ends.try_emplace(job.hosts[member], member, member).first->second.second = member;
  }
  Roster few{job.recording};
  for (int32_t member = 0; member < job.nobody(); ++member) {
    const auto [first, last] = ends[job.hosts[member]];
    if (member != first && member != last) continue;
    few.processes.push_back(job.processes[member]);
    few.hosts.push_back(job.hosts[member]);
  }
  number_members(few, job.members.size());
  return few;
}

std::vector<Roster> list_jobs(const trace::Recording& recording) {
  const std::vector<uint32_t> hosts = trace::number_hosts(recording);
  std::vector<Roster> jobs;
  for (size_t i = 0; i < recording.processes.size(); ++i) {
    const trace::Process& process = recording.processes[i];
    if (!process.must_finish) continue;
    if (process.launch >= jobs.size()) jobs.resize(process.launch + 1);
    jobs[process.launch].processes.push_back(&process);
    jobs[process.launch].hosts.push_back(hosts[i]);
    jobs[process.launch].may_lack_cores |= process.function(format::kNoCoreEventType) != nullptr;
  }
  for (Roster& job : jobs) {
    job.recording = &recording;
    int64_t size = 0;
    for (const trace::Process* process : job.processes) size = std::max(size, process->world_size);
    number_members(job, size);
  }
  return jobs;
}

std::vector<Role> assign_roles(const trace::Recording& recording) {
  std::vector<Role> roles;
  roles.reserve(recording.functions.size());
  for (const trace::Function& function : recording.functions) roles.push_back(role_of(recording, function));
  return roles;
}

}  // namespace strait::analysis::waits
