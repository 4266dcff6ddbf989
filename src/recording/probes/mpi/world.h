// The process's place in its MPI job, from initialisation to finalisation.
#pragma once

#include "recording/probes/mpi/library.h"
#include "recording/record/pause.h"

namespace strait::mpi {

struct World {
  Handle group = 0;  // all ranks of the job; 0 while MPI is not running
  int rank = 0;
  bool concurrent = false;  // several threads may be inside MPI at once
  // MPICH never writes the status of an MPI_Isendrecv, which keeps what an earlier request left there.
  bool isendrecv_has_status = false;
};

[[gnu::visibility("hidden")]] extern World world;

// True when MPI is running. It also adopts a job whose MPI_Init the probe did not see.
bool ensure_world();

// `session` is 0 for MPI_Init and MPI_Finalize.
void on_initialised(Handle session);
void before_finalising();
void on_finalised();

using record::note_gap;

}  // namespace strait::mpi
