// Accounts for the time that samples miss, so that they add up to the CPU time of the process.
//
// Timers on CPU clocks fire only at the kernel's ticks. So a thread's time after its last sample is in none,
// and a thread that is shorter than a tick may have no sample at all. Every instant of a new thread is
// equally likely to be its first sample, which makes those a fair draw from the threads that share a start
// routine. Their missed time is divided among them so that all weigh the same. Where there is none, and for
// time in no known thread, the innermost frame is "[not sampled]".
//
// For whoever collects.
#pragma once

#include <cstdint>

#include "recording/probes/sampling/threads.h"

namespace strait::sampling {

// Once the first thread is sampled. It takes in the time that the program took to load.
void start_counting_unsampled();

void note_first_sample(const SampledThread& thread, uint32_t stack, const RingEntry& entry);
// Takes over the time that the thread has set aside.
void take_unsampled(SampledThread& thread);
// Before it is freed.
void note_ended_thread(const SampledThread& thread);
// Takes in the time of the process that is in no sampled thread.
void count_time_outside_threads();

// Logs what has waited long enough for samples.
void log_due_unsampled();
// Logs all of it, unless that alone would give a short process a log. No start routine is remembered.
void log_all_unsampled();

// The CPU clock runs on through an exec. This tells the next program how much of it has been logged.
void hand_over_cpu_time();
// In the child of a fork.
void forget_unsampled();

}  // namespace strait::sampling
