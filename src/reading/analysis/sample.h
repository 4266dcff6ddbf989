// One sample of a thread's call stack.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "reading/analysis/samples.h"

namespace strait::analysis {

// A sleep lasted from the start to the end, and a long one comes in pieces. A running thread was seen at the
// end, and the interval is as long as the time that this sighting stands for.
struct Sample {
  uint32_t tid;
  uint32_t stack;  // index into Recording::stacks
  int64_t start_ns;
  int64_t end_ns;
  bool is_asleep;
};

// For a call that is_stack_sample. Nothing for an amount.
inline std::optional<Sample> read_sample(const trace::Process& process, const trace::Call& sample) {
  using enum format::FieldKind;
  const auto thread = static_cast<uint64_t>(sample.get(kSampledThread));
  if (thread >= process.sampled_threads.size() || is_amount(process, sample)) return std::nullopt;
  const int64_t time_ns = std::max<int64_t>(std::min(sample.get(kSample), sample.end_ns), 0);
  return Sample{process.sampled_threads[thread].tid, process.stack(sample.get(kStack)),
                sample.end_ns - time_ns, sample.end_ns, sample.get(kCpuNs) == 0};
}

// What tells one function from another. Every script has a `<module>`, so there the file does too.
struct FunctionIdentity {
  std::string_view name;
  std::string_view script = {};

  auto operator<=>(const FunctionIdentity&) const = default;
};

inline FunctionIdentity identity_of(const trace::Frame& frame) {
  return {frame.function, frame.is_script ? std::string_view(frame.file) : ""};
}

// Of a function whose events are samples. Those of a default run serve the report, and add little to exports.
inline bool was_asked_for(const trace::Function& function) { return !function.hidden; }

inline bool has_samples_that_were_asked_for(const trace::Recording& recording) {
  return std::ranges::any_of(recording.functions, [](const trace::Function& function) {
    return function.at.has(format::FieldKind::kStack) && was_asked_for(function);
  });
}

}  // namespace strait::analysis
