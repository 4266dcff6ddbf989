// Samples threads that sleep or wait, for real time. A signal would end their system call, so the collector
// asks the kernel where each has stopped, and walks its stack from outside.
//
// A thread's real time is its CPU time, its time in the queue for a CPU, and its sleep. The kernel counts the
// first two, so the third is exact however late the collector looks. It also tells when a sleep began and
// ended between two looks.
#pragma once

#include "recording/probes/sampling/threads.h"

namespace strait::sampling {

// No library may be unloaded meanwhile.
void look_for_sleep(SampledThread& thread);

// Of the closely followed threads, the one that is awake, if it takes no short sleeps and the others have
// long been asleep.
const SampledThread* only_runner();

// Logs all that is known of the thread, in order of time. Looks that find it asleep in one place make one
// sample.
void log_real_time(SampledThread& thread);

// While this is false no file is opened, and a sleeping thread has only its Python frames.
void allow_files(bool is_allowed);

}  // namespace strait::sampling
