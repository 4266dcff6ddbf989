// Spares the collector its looks for sleep while one closely followed thread computes and the others stay
// asleep.
//
// The collector waits for a timer, which that thread puts off whenever it is sampled and has not left the
// CPU. Once it stops, the timer runs out, and the collector looks in every period again.
#pragma once

#include <cstdint>

#include "recording/probes/sampling/threads.h"

namespace strait::sampling {

// For the collector. False if there is no timer to be had.
bool start_watching(const SampledThread& runner);
// For that long, or until the watched thread stops.
void wait_for_next_turn(int64_t duration_ns);
// From any other thread.
void end_wait();
// On the collector before it ends, which frees the timer.
void remove_watchdog();
// In the child of a fork.
void forget_watchdog();

// The rest is safe in a signal handler.
// The thread has been sampled, after running for `ran_ns`. Its time off the CPU is counted from any origin.
void note_running(const SampledThread& thread, int64_t ran_ns, int64_t off_cpu_ns);
void note_new_thread();
void note_watchdog_signal();

}  // namespace strait::sampling
