// The process's place in its OpenSHMEM job.
#pragma once

#include "recording/interpose/real_symbol.h"

namespace strait::shmem {

// These two follow the real calls, whatever the filters say.
void on_initialised();
void on_finalised();

// The profiling name comes first, so that the program's own wrappers do not see our questions.
template <class Function>
Function* query(const char* profiling_name) {
  void* found = interpose::find_real_function(profiling_name);
  return reinterpret_cast<Function*>(found != nullptr ? found
                                                      : interpose::find_real_function(profiling_name + 1));
}

}  // namespace strait::shmem
