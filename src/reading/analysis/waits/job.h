// Which ranks a sweep reads.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "reading/trace/window.h"

namespace strait::analysis::waits {

// The recorded ranks of one job. A sweep calls them members, and knows them by their position here.
struct Job {
  const trace::Recording* recording = nullptr;
  std::vector<const trace::Process*> processes;  // by rank
  std::vector<int32_t> members;                  // by rank; nobody() for those that were not recorded
  std::vector<uint32_t> hosts;                   // by member
  bool may_lack_cores = false;                   // some member's log has time without one
  bool has_finished = true;                      // every member has
  // Of each communicator of NCCL or RCCL, how many members the logs define.
  std::unordered_map<uint64_t, int32_t> definitions;
  trace::Window window;  // all is matched, and only the waits in here are charged

  [[nodiscard]] int32_t nobody() const { return static_cast<int32_t>(processes.size()); }
  [[nodiscard]] int32_t member(int64_t rank) const {
    return static_cast<uint64_t>(rank) < members.size() ? members[rank] : nobody();
  }
  [[nodiscard]] bool is_whole() const { return processes.size() == members.size(); }
};

// The first and the last member of each host.
Job outer_members(const Job& job);

// One for each of the jobs that the command ran.
std::vector<Job> list_jobs(const trace::Recording& recording);

}  // namespace strait::analysis::waits
