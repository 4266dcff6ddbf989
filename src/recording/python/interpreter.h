// The interpreter that the process has loaded.
#pragma once

#include <cstdint>

#include "recording/python/layouts.h"

namespace strait::python {

struct Interpreter {
  const Layout* layout;  // null unless its frames can be read
  uintptr_t code_type;
  uintptr_t runtime;
  // CPython's own accessors. Each reads a variable, and needs neither a lock nor the GIL.
  uintptr_t (*own_thread_state)();
  uintptr_t (*gil_holder)();  // before 3.12
  uintptr_t (*main_interpreter)();
  uintptr_t (*first_thread_state)(uintptr_t interpreter);
  // From then on, the states of the threads that are still running are freed under them.
  int (*is_finalizing)();
};

// It changes only under the CodeLock.
extern Interpreter interpreter;

// Writes a Definition::kInterpreter for each part of its evaluator, before the first frame of a log.
void define_interpreter();

// Says, once, that the process has an interpreter whose frames cannot be read, if it has.
void note_unknown_build();

}  // namespace strait::python
