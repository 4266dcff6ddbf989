// Charges sampled time to the code that a reader would look for.
#pragma once

#include <string>
#include <vector>

#include "reading/analysis/profile.h"

namespace strait::analysis {

struct WorkFunction {
  enum class State : uint8_t {
    kRunning,  // its own code did, or an interpreter or a standard library did on its behalf
    kAsleep,   // it is the user's innermost function in a thread that slept
    kInCall,   // it is a traced call, in which a thread spun, slept or worked
  };

  std::string name;
  State state;
  int64_t time_ns;
  // The line at which most of that time went. A traced call has none.
  std::string file;
  int line = 0;
};

// A shared library, a program, a script or a Python package. It has the time that was spent in it.
struct WorkLibrary {
  std::string name;
  int64_t running_ns = 0;
  int64_t asleep_ns = 0;
  int64_t in_calls_ns = 0;

  [[nodiscard]] int64_t time_ns() const { return running_ns + asleep_ns + in_calls_ns; }
};

// Both lists have the most time first, and each adds up to the whole.
struct SampledWork {
  std::vector<WorkFunction> functions;
  std::vector<WorkLibrary> libraries;
  SampleWeight whole;
};

// It leaves out Samples::idle, and from samples of real time the threads of MPI's and NCCL's own.
SampledWork sum_sampled_work(const trace::Recording& recording, std::span<const trace::Location> locations,
                             std::span<const RankProfile> ranks);

}  // namespace strait::analysis
