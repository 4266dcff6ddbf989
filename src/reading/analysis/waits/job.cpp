#include "reading/analysis/waits/job.h"

#include <map>

#include "reading/trace/timebase.h"

namespace strait::analysis::waits {
namespace {

void number_members(Job& job, size_t ranks) {
  job.members.assign(ranks, job.nobody());
  for (int32_t member = 0; member < job.nobody(); ++member) job.members[job.processes[member]->rank] = member;
}

}  // namespace

Job outer_members(const Job& job) {
  std::map<uint32_t, std::pair<int32_t, int32_t>> ends;
  for (int32_t member = 0; member < job.nobody(); ++member) {
    ends.try_emplace(job.hosts[member], member, member).first->second.second = member;
  }
  Job few{job.recording};
  for (int32_t member = 0; member < job.nobody(); ++member) {
    const auto [first, last] = ends[job.hosts[member]];
    if (member != first && member != last) continue;
    few.processes.push_back(job.processes[member]);
    few.hosts.push_back(job.hosts[member]);
  }
  number_members(few, job.members.size());
  return few;
}

std::vector<Job> list_jobs(const trace::Recording& recording) {
  const std::vector<uint32_t> hosts = trace::number_hosts(recording);
  std::vector<Job> jobs;
  for (size_t i = 0; i < recording.processes.size(); ++i) {
    const trace::Process& process = recording.processes[i];
    if (!process.must_finish) continue;
    if (process.launch >= jobs.size()) jobs.resize(process.launch + 1);
    jobs[process.launch].processes.push_back(&process);
    jobs[process.launch].hosts.push_back(hosts[i]);
    jobs[process.launch].may_lack_cores |= process.function(format::kNoCoreEventType) != nullptr;
    jobs[process.launch].has_finished &= process.finished;
    for (const trace::Communicator& communicator : process.communicators) {
      if (communicator.meaning.is(format::Paradigm::kGpuCollectives)) {
        ++jobs[process.launch].definitions[communicator.identity];
      }
    }
  }
  for (Job& job : jobs) {
    job.recording = &recording;
    int64_t size = 0;
    for (const trace::Process* process : job.processes) size = std::max(size, process->world_size);
    number_members(job, size);
  }
  return jobs;
}

}  // namespace strait::analysis::waits
