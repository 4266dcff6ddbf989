// Records one stream call of either library, and makes the GPU work that it launches its batch.
#pragma once

#include "recording/probes/gpu_shmem/functions.h"

namespace strait::gpu_shmem {

// The arguments in their order, and then zeros.
using Arguments = std::array<int64_t, format::kMaxFields>;

// Each is negative when the library cannot be asked.
struct Team {
  int size = -1;
  int own_pe = -1;
};

// Every begin_call has its end_call, on the same thread. A call inside another is the library's own, and is
// left out.
void begin_call(Library library, Operation operation, uintptr_t site, const Arguments& arguments, Team team);
void end_call(int error);

}  // namespace strait::gpu_shmem
