// Appends each launch to the file of its GPU as soon as it has been measured, so that a kill loses no other.
#pragma once

#include "recording/probes/kernel_counters/profiler.h"

namespace strait::kernel_counters {

struct Launch {
  uint64_t id;  // its place among all the launches of the process
  int device;
  const char* name;
  void* function;
  Shape shape;
};

// `path` is null until the first launch has been written. Says why if it fails.
bool write_launch(const char* folder, char*& path, const Launch& launch, const Profiler& profiler);

}  // namespace strait::kernel_counters
