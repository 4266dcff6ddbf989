// Samples threads that sleep or wait, for real time. A signal would end their system call, so the collector
// asks the kernel where each has stopped, and walks its stack from outside.
//
// A thread's real time is its CPU time, its time in the queue for a CPU, and its sleep. The kernel counts the
// first two, so the third is exact however late the collector looks.
#pragma once

#include "recording/probes/sampling/threads.h"

namespace strait::sampling {

// Once in each period. No library may be unloaded meanwhile.
void look_for_sleep(SampledThread& thread);

// The one thread that is awake, if it takes no short sleeps and the others have long been asleep.
const SampledThread* only_runner();

// Logs all that is known of the thread, in order of time. Looks that find it asleep in one place make one
// sample.
void log_real_time(SampledThread& thread);

}  // namespace strait::sampling
