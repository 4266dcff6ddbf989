#include "reading/export/cost.h"

#include <map>

#include "reading/analysis/sample.h"
#include "reading/trace/owners.h"

namespace strait::exports {
namespace {

constexpr uint64_t kRecordBytesOfCall = 8;

// A caller comes before its callees, so the later of two stacks is never the other's caller.
template <class IsShown>
uint64_t count_new_frames(const trace::Recording& recording, uint32_t before, uint32_t stack,
                          IsShown is_shown) {
  uint64_t frames = 0;
  while (stack != before) {
    frames += stack > before && is_shown(recording.sites[recording.stacks[stack].site].module) ? 1 : 0;
    uint32_t& later = stack > before ? stack : before;
    later = recording.stacks[later].caller;
  }
  return frames;
}

}  // namespace

uint64_t cost_in_record_bytes(const trace::Recording& recording) {
  std::vector<trace::Owner> owners(recording.modules.size());
  std::ranges::transform(recording.modules, owners.begin(), trace::owner_of_module);
  uint64_t frames = 0;
  for (const trace::Process& process : recording.processes) {
    std::map<int64_t, uint32_t> last_stacks;  // by thread
    analysis::for_each_sample(process, {}, [&](const trace::Call& sample) {
      const uint32_t stack = process.stack(sample.get(format::FieldKind::kStack));
      uint32_t& last = last_stacks[sample.get(format::FieldKind::kSampledThread)];
      // Of the default samples, a timeline has only the user's frames.
      frames += count_new_frames(recording, std::exchange(last, stack), stack, [&](size_t module) {
        return analysis::was_asked_for(*sample.function) || owners[module] == trace::Owner::kUser;
      });
    });
  }
  return recording.event_bytes() + frames * kRecordBytesOfCall;
}

}  // namespace strait::exports
