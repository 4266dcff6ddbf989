// Where the sampled call stacks were.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "reading/trace/call.h"
#include "reading/trace/symbols.h"
#include "reading/trace/window.h"

namespace strait::analysis {

struct SampleWeight {
  uint64_t count = 0;
  int64_t time_ns = 0;    // by the clock that was sampled
  int64_t asleep_ns = 0;  // part of that

  SampleWeight& operator+=(const SampleWeight& other) {
    count += other.count;
    time_ns += other.time_ns;
    asleep_ns += other.asleep_ns;
    return *this;
  }
};

struct Samples {
  std::map<uint32_t, SampleWeight> stacks;  // by index into Recording::stacks
  // The profile keeps apart the sleep of threads that only wait for something to do.
  std::map<uint32_t, SampleWeight> idle;
  bool real_time = false;  // and not CPU time

  // For a call that is_stack_sample.
  void add(const trace::Process& process, const trace::Call& sample);
  Samples& operator+=(const Samples& other);
};

void for_each_sample(const trace::Process& process, const trace::Window& window,
                     const std::function<void(const trace::Call&)>& visit);

Samples find_samples(const trace::Process& process, const trace::Window& window);

inline bool is_stack_sample(const trace::Event& event) { return event.has(format::FieldKind::kStack); }
// Time that samples missed. It adds to its stack's time, but not to the count, and is on no timeline.
bool is_amount(const trace::Process& process, const trace::Call& sample);
inline bool has_samples(const trace::Recording& recording) {
  return std::ranges::any_of(recording.processes,
                             [](const trace::Process& process) { return !process.sampled_threads.empty(); });
}

// It made no traced call.
bool has_only_samples(const trace::Process& process);

struct NamedStack {
  std::vector<std::string> functions;  // outermost first
  SampleWeight weight;
};

// Stacks of the same functions are merged, whatever their lines. Sorted by their names.
std::vector<NamedStack> name_stacks(const trace::Recording& recording,
                                    std::span<const trace::Location> locations, const Samples& samples);

struct SampledFunction {
  std::string name;
  SampleWeight self;   // as the innermost frame
  SampleWeight total;  // anywhere in the stack
  // The line at which most of its own time went, or else of its total.
  std::string file;
  int line = 0;
};

// Most own time first.
std::vector<SampledFunction> sampled_functions(const trace::Recording& recording,
                                               std::span<const trace::Location> locations,
                                               const Samples& samples);

}  // namespace strait::analysis
