// Writes the storage counters' tracks.
#pragma once

#include "recording/probes/storage/library.h"

namespace strait::storage {

bool wants_counters();

// For a library that has been adopted. Only the first call does anything. It keeps errno.
void start_sampling(Library library);
// The same, after each of the program's calls.
void sample_library_in_use(Library library);

// Takes a sample, and keeps the sampler out of the library while it exists.
class SamplingPause {
 public:
  explicit SamplingPause(Library library);
  ~SamplingPause();
  SamplingPause(const SamplingPause&) = delete;
  SamplingPause& operator=(const SamplingPause&) = delete;

 private:
  Library library_;
};

}  // namespace strait::storage
