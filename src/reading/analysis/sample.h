// One sample of a thread's call stack.
#pragma once

#include <algorithm>
#include <optional>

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

}  // namespace strait::analysis
