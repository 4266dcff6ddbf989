// The buffer in which the SDK reports kernels, copies and allocations.
#pragma once

namespace strait::rocm {

// Subscribes to what the options ask for.
void trace_activity();

// Starts the thread that empties the buffer, unless this process has one. The SDK starts before main, so the
// child of a fork may be the first to use a GPU.
void keep_collecting();

// Empties the buffer for the last time.
void stop_collecting();

}  // namespace strait::rocm
