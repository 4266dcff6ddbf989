// The Python frames of a thread, for CPython 3.9 to 3.14. They are read from memory, so the thread need not
// hold the GIL, and no code runs in the interpreter.
//
// A stack's id is that of its innermost Definition::kScriptFrame, and 0 means that there is none. Ids and
// captures are void in the child of a fork.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "recording/interpose/libraries.h"

namespace strait::python {

// For each library that is loaded, before its code runs.
void meet_library(const interpose::Library& library);
// For each library that is about to be unloaded, with any address in it.
void leave_library(const void* address);

// Whether the address is in the interpreter's module.
bool is_interpreters(uintptr_t address);

extern std::atomic<bool> is_loaded;
uint32_t find_current_stack();

// For a traced call. It defines what is new in the log.
[[gnu::always_inline]] inline uint32_t current_stack() {
  return is_loaded.load(std::memory_order_acquire) ? find_current_stack() : 0;
}

// A whole stack, whose names have been copied, but which the log may not have yet. Equal stacks give the same
// number, and 0 means no frames. Taking one never faults, whatever state the frames are in.
using Capture = uint32_t;

// For a signal handler, of the thread that it interrupted. It may change errno.
Capture capture_own_thread();
// Of a thread of this process that is asleep. The caller checks afterwards that it did not wake.
Capture capture_other_thread(pid_t tid);
// Gives the stack's id, at any later time and on any thread. Not for a signal handler.
uint32_t log_capture(Capture capture);

}  // namespace strait::python
