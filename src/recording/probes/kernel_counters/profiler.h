// CUPTI's range profiler around one launch. Enabling it takes half as long as all the passes of a short
// kernel, so it stays enabled until it is released. Nothing is left to do at exit.
#pragma once

#include <array>

#include "recording/probes/kernel_counters/abi.h"

namespace strait::kernel_counters {

inline constexpr size_t kMostMetrics = 256;

// For when a context has been made, which is where CUPTI's sample does it. A failure is reported later.
void initialise_early();

// Of one GPU. Its functions say why when they fail, and are for one thread at a time.
struct Profiler {
  // Those of the wanted metrics that the chip has, with their values in the last launch.
  std::array<const char*, kMostMetrics> names;
  std::array<double, kMostMetrics> values;
  size_t count;
  char* list;  // holds the names
  size_t passes;

  void* host;
  Image config;
  Image data;  // its owner is CUPTI's profiler, while that is enabled

  void* enabled_in;  // a context, or null

  bool configure(int device, void* context);
  bool start(void* context);
  // After a start that succeeded. False if there are no values.
  bool stop(bool launched);
  // Lets other processes have the counters.
  void release();
};

}  // namespace strait::kernel_counters
