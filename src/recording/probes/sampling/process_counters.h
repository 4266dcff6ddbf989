// The process's CPU use, memory, faults, context switches and I/O, as counter tracks.
#pragma once

namespace strait::sampling {

// Before the first sample, and again in the child of a fork.
void start_process_counters();

// The collector's own thread sleeps and reads all the time, which is left out.
void sample_process_counters(bool on_own_thread);

}  // namespace strait::sampling
