// The actions that are not inlined into their wrappers. Each makes the real call and returns its result.
#pragma once

#include "recording/probes/mpi/call.h"

namespace strait::mpi {

// collectives.cpp
int collective(Call& call);

// transfers.cpp
int access_window(Call& call);
int access_file(Call& call);

// lifetimes.cpp
int initialise(Call& call);
int finalise(Call& call);
int create_object(Call& call);
int free_object(Call& call);
int time_only(Call& call);

}  // namespace strait::mpi
