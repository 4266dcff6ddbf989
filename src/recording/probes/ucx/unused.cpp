// Tells a user who asked for UCX that MPI chose something else.
#include <unistd.h>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/ucx/library.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::ucx {
namespace {

pid_t first_process = 0;

[[gnu::constructor]] void note_process() { first_process = getpid(); }

[[gnu::destructor]] void warn_if_unused() {
  if (has_moved_data() || getpid() != first_process) return;
  const record::Undisturbed undisturbed;
  void* is_initialised = interpose::find_in_loaded("libmpi", "PMPI_Initialized");
  int initialised = 0;
  if (is_initialised != nullptr) call_function(is_initialised, &initialised);
  if (initialised == 0) return;
  record::give_notice(
      "ucx", "UCX tracing is on, but MPI moved nothing through UCX. %s",
      interpose::find_beside(is_initialised, "ompi_mpi_comm_world") != nullptr
          ? "Open MPI selects it with --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any."
          : "MPICH must be built with ch4:ucx, and may need MPIR_CVAR_NOLOCAL=1 to use it within a node.");
}

}  // namespace
}  // namespace strait::ucx
