// Writes samples to the log. For whoever collects, and never from a signal handler.
#pragma once

#include <cstdint>

#include "recording/probes/sampling/threads.h"

namespace strait::sampling {

// The stack of time that no sample saw, in a thread that starts at `routine` unless that is 0.
uint32_t log_unsampled_stack(uintptr_t routine);

// Time that counts for the stack, and is on no thread's timeline.
void log_amount(uint32_t stack, format::ClockPair at, int64_t time_ns, int64_t cpu_ns);
bool has_logged_samples();

void log_sample(SampledThread& thread, uint32_t stack, format::ClockPair at, int64_t time_ns, int64_t cpu_ns);

// Empties the thread's ring. Its time in the queue for a CPU is shared among the samples.
void log_ring(SampledThread& thread);

// In the child of a fork.
void forget_stacks();

}  // namespace strait::sampling
