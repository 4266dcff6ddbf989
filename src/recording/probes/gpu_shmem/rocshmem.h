// rocSHMEM is usually linked statically, so its calls come from the SDK and not from wrappers.
#pragma once

namespace strait::gpu_shmem {

// While the SDK initialises this library. False, without a message, if it is too old to know rocSHMEM.
bool trace_rocshmem();

}  // namespace strait::gpu_shmem
