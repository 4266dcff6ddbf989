// A non-blocking communicator hands each batch to a thread of the library, which launches its kernels later.
// While only one batch is in progress, the library's kernels from such threads can be of no other.
#pragma once

#include <cstdint>

#include "recording/probes/ccl/nccl_abi.h"

namespace strait::ccl {

// Takes the result of every call. Nothing is followed until one has been ncclInProgress.
void note_result(int result);

// Before and after the call that launches the batch. The handle is any one that has an operation in it.
void begin_handover(uint32_t batch, Handle handle);
void end_handover(uint32_t batch, Handle handle, int result);

// The batch that the library has been left with for this communicator, or 0.
uint32_t batch_in_progress(Handle handle);
// The library has said that the communicator is no longer busy with the batch.
void settle_handover(uint32_t batch);

}  // namespace strait::ccl
