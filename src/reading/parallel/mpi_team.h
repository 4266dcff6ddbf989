// Forms a team over MPI. The library is loaded at run time, so the binary starts where there is none.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reading/parallel/team.h"

namespace strait::parallel {

struct MpiLaunch {
  std::vector<std::string> libraries;  // to try, in order
  int64_t rank = 0;
  int64_t size = 0;  // 0 when only MPI can tell
};

// Nothing unless the launcher of Open MPI or MPICH started this very program on several ranks. One that a
// rank's script runs is on its own, since the other ranks will not join it.
std::optional<MpiLaunch> find_mpi_launch();

// Calls work(team) between MPI_Init and MPI_Finalize. False if no library could be loaded. If the launch has
// a size and the others take too long to join, another thread calls give_up(), which must not return.
bool work_over_mpi(const MpiLaunch& launch, const std::function<void(const Team&)>& work,
                   const std::function<void()>& give_up);

}  // namespace strait::parallel
