#include "reading/export/cost.h"

#include <map>

#include "reading/analysis/samples.h"

namespace strait::exports {
namespace {

constexpr uint64_t kRecordBytesOfCall = 8;

// A caller comes before its callees, so the later of two stacks is never the other's caller.
uint64_t count_new_frames(const trace::Recording& recording, uint32_t before, uint32_t stack) {
  uint64_t frames = 0;
  while (stack != before) {
    frames += stack > before ? 1 : 0;
    uint32_t& later = stack > before ? stack : before;
    later = recording.stacks[later].caller;
  }
  return frames;
}

}  // namespace

uint64_t cost_in_record_bytes(const trace::Recording& recording) {
  uint64_t frames = 0;
  for (const trace::Process& process : recording.processes) {
    std::map<int64_t, uint32_t> last_stacks;  // by thread
    analysis::for_each_sample(process, {}, [&](const trace::Call& sample) {
      const uint32_t stack = process.stack(sample.get(format::FieldKind::kStack));
      uint32_t& last = last_stacks[sample.get(format::FieldKind::kSampledThread)];
      frames += count_new_frames(recording, std::exchange(last, stack), stack);
    });
  }
  return recording.event_bytes() + frames * kRecordBytesOfCall;
}

}  // namespace strait::exports
