// Turns the samples of one process into nested slices. A function that successive samples of a thread share
// makes one slice.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "reading/analysis/samples.h"

namespace strait::analysis {

class SampleTimeline {
 public:
  struct Slice {
    uint32_t thread;            // index into Process::sampled_threads
    const trace::Frame* frame;  // as its first sample has it
    int64_t start_ns;
    int64_t end_ns;  // not yet known when the slice begins
  };
  using Visit = std::function<void(const Slice&)>;

  // For each thread the visits come in order of time, and nest.
  SampleTimeline(const trace::Recording& recording, const trace::Process& process,
                 std::span<const trace::Location> locations, Visit begin, Visit end);

  void add(const trace::Call& sample);
  void finish();

 private:
  struct Lane {
    std::vector<Slice> open;
    int64_t end_ns = 0;
  };

  void end_slices(Lane& lane, size_t kept);

  const trace::Recording& recording_;
  const trace::Process& process_;
  std::span<const trace::Location> locations_;
  Visit begin_;
  Visit end_;
  std::map<uint32_t, Lane> lanes_;
};

}  // namespace strait::analysis
