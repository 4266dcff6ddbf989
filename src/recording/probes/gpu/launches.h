// Remembers each launch until the vendor reports its GPU work, which is later and on another thread.
#pragma once

#include <cstdint>

namespace strait::gpu {

struct Launch {
  uint64_t ticks = 0;  // 0 when the launch was not seen, or has been forgotten
  uint32_t tid = 0;
  uint32_t batch = 0;
};

// On the launching thread, before the launch.
void note_launch(uint64_t correlation, uint64_t ticks);
// Of the last 130,000 launches or so. Only the work of a communication library can be of the shared batch.
Launch find_launch(uint64_t correlation, bool communicates);

// A batch is a communication call, or a group of them, and the GPU work that it launches. Ids are never 0.
uint32_t new_batch();
// What this thread launches from now on belongs to the batch, or to none for 0. Returns the one before.
uint32_t set_batch(uint32_t batch);
uint32_t batch_of_this_thread();
// The same for all threads that have no batch of their own.
void set_shared_batch(uint32_t batch);

}  // namespace strait::gpu
