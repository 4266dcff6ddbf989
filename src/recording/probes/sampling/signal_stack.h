// Gives a sampled thread an alternate signal stack, so that a sample takes no room on the stack of a thread
// or a coroutine, however little is left there. The program is told that the thread has none.
//
// The kernel starts a handler at the top of that stack unless the thread is on it. So a sample would
// overwrite a handler of the program's that has switched to another context and means to come back.
#pragma once

#include <csignal>
#include <cstddef>

namespace strait::sampling {

// Zeroed pages with a signal stack below them. Null on failure.
void* allocate_above_signal_stack(size_t bytes);
void free_with_signal_stack(void* pages, size_t bytes);

// The calling thread takes the stack below those pages, unless the program has given it one. False if a
// sample cannot use that.
bool fit_signal_stack(void* pages);

// Whether the caller runs on the signal stack that the program gave this thread. It takes no system call.
bool is_on_programs_signal_stack();

// sigaltstack, as the program is to see it.
int change_signal_stack(const stack_t* wanted, stack_t* before);

}  // namespace strait::sampling
