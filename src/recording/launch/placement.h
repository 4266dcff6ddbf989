// Which job this process belongs to and which rank it is, read from what its launcher exports.
#pragma once

#include <cstdint>
#include <string>

namespace strait::launch {

struct Placement {
  std::string job_id;  // equal on all ranks of a job, and never derived from the time
  int64_t slot = 0;    // the launcher's rank for this process
  int64_t size = 1;    // 0 when the launcher does not say
  bool has_rank = false;
  bool launcher_known = false;
  bool first_on_node = true;
  bool several_programs = false;  // `mpirun a : b`, which only Open MPI reveals
  bool starts_workers = false;    // the program is a launcher such as torchrun, so the slot is a node's
  bool takes_free_slot = false;   // nothing numbers the job's launchers, so they go by the order of arrival
};

Placement detect_placement();

std::string unique_job_id();
std::string host_name();

}  // namespace strait::launch
