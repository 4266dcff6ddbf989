// Decides which runtimes' registrations reach rocprofiler-sdk, and loads the SDK for them.
#pragma once

namespace strait::rocm {

// RCCL is traced without the SDK.
bool wants_sdk();

// The user is told when rocSHMEM registers.
void note_lack_of_rocshmem();

}  // namespace strait::rocm
