#include "recording/probes/ccl/handovers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>
#include <span>

#include "recording/probes/gpu/launches.h"
#include "recording/record/system.h"

namespace strait::ccl {
namespace {

struct Handover {
  uint32_t batch;
  Handle handle;
  // Until then, the library may still answer for the communicator's previous batch.
  bool has_returned = false;
};

struct Handovers {
  record::Mutex mutex;
  std::atomic<bool> are_followed = false;
  bool has_overflowed = false;
  size_t count = 0;
  std::array<Handover, 64> entries{};
} handovers;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { new (&handovers) Handovers; });
}

// These three need the mutex.
std::span<Handover> in_progress() { return {handovers.entries.data(), handovers.count}; }

void publish() {
  gpu::set_shared_batch(handovers.count == 1 && !handovers.has_overflowed ? handovers.entries[0].batch : 0);
}

template <class Matches>
void drop(Matches matches) {
  handovers.count -= std::ranges::remove_if(in_progress(), matches).size();
}

void add(const Handover& handover) {
  if (!handovers.are_followed || handover.batch == 0) return;
  const record::Locked lock(handovers.mutex);
  // A communicator takes no operation while it is busy.
  drop([&](const Handover& old) { return old.handle == handover.handle; });
  handovers.has_overflowed |= handovers.count == handovers.entries.size();
  if (!handovers.has_overflowed) handovers.entries[handovers.count++] = handover;
  publish();
}

}  // namespace

void note_result(int result) {
  if (result == kInProgress) handovers.are_followed = true;
}

void begin_handover(uint32_t batch, Handle handle) { add({batch, handle}); }

void end_handover(uint32_t batch, Handle handle, int result) {
  if (result == kInProgress) {
    add({batch, handle, true});
  } else {
    settle_handover(batch);
  }
}

uint32_t batch_in_progress(Handle handle) {
  if (!handovers.are_followed) return 0;
  const record::Locked lock(handovers.mutex);
  for (const Handover& handover : in_progress()) {
    if (handover.handle == handle && handover.has_returned) return handover.batch;
  }
  return 0;
}

void settle_handover(uint32_t batch) {
  if (!handovers.are_followed || batch == 0) return;
  const record::Locked lock(handovers.mutex);
  drop([&](const Handover& handover) { return handover.batch == batch; });
  publish();
}

}  // namespace strait::ccl
