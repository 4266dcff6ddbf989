#pragma once

#include <cstdint>

extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;  // NOLINT(bugprone-reserved-identifier)

namespace strait::record {

// The thread is detached, and takes no signals. Returns an error number.
int start_thread(void* (*run)(void*), void* argument);

// Runs the task on a thread of its own, at once and then every period. It runs once more, with `last` set,
// when the process exits in order, before the exit handlers and destructors that were registered earlier.
// Runs never overlap. The thread takes no signals, and ends if the program's own threads all have.
// The child of a fork inherits neither it nor the last run.
//
// An exit handler that is registered before main runs after the destructors of all libraries, unless it
// belongs to one. So this one belongs to the caller's, which was preloaded and ends first.
// With a null `library` there is no last run: registering it takes a lock that the child of a fork may
// inherit.
void repeat(int64_t period_ns, void (*task)(bool last), void* library = &__dso_handle);

// How many threads repeat a task.
long count_repeating();
// In the text of /proc/self/stat, the space before the number of all threads. Null if there is none.
const char* threads_in_status(const char* status);

// From inside a task: its thread ends when it returns. The last run still takes place.
void stop_repeating();

}  // namespace strait::record
