// Launching threads only append to a ring. Stores do not make a thread wait, whereas looking for a place in a
// table that another core reads cost a tenth of a launch. The collector sorts the ring's entries into that
// table.
#include "recording/probes/gpu/launches.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "recording/record/system.h"

namespace strait::gpu {
namespace {

struct Entry {
  std::atomic<uint32_t> number;  // its position, counted from 1; written last
  uint32_t correlation;
  Launch launch;
};

// Half a second of launches at the highest rate. Only the pages that launches reach take memory.
constexpr uint32_t kRingEntries = 1U << 17U;
constinit std::array<Entry, kRingEntries> ring{};
// Marks the batch of a launch as the shared one.
constexpr uint32_t kShared = 1U << 31U;
// In one cache line, since every launch uses both.
alignas(64) constinit struct {
  std::atomic<uint32_t> appended = 0;
  std::atomic<uint32_t> shared_batch = 0;
} head;
alignas(64) std::atomic<uint32_t> last_batch = 0;

struct Known {
  Launch launch;
  uint32_t correlation;
};

// A program that polls uses up ids without launching, so ids that are far apart can be pending together. Each
// bucket therefore keeps its latest four.
using Bucket = std::array<Known, 4>;
// An odd size, so that a loop which launches with every second or fourth id still reaches all the buckets.
constinit std::array<Bucket, kRingEntries / 4 - 1> table{};

struct Collector {
  record::Mutex mutex;
  uint32_t sorted = 0;
  uint32_t touched = 0;
} collector;

[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t own_tid = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t current_batch = 0;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    own_tid = 0;
    collector = {.sorted = head.appended};
  });
}

Bucket& bucket_of(uint32_t correlation) { return table[correlation % table.size()]; }

// A thread that has taken a position is about to fill it, unless it was preempted.
bool wait_for(const Entry& entry, uint32_t number) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const auto ahead = static_cast<int32_t>(entry.number.load(std::memory_order_acquire) - number);
    if (ahead >= 0) return ahead == 0;
    sched_yield();
  }
  return false;
}

// The first write to a page is a fault, which is better taken here than in a launch.
void touch_pages_before(uint32_t position) {
  constexpr uint32_t kStep = 4096 / sizeof(Entry);
  for (; collector.touched < std::min(position, kRingEntries); collector.touched += kStep) {
    ring[collector.touched].number += 0;
  }
}

void sort_new_entries() {
  const uint32_t end = head.appended;
  if (end - collector.sorted > kRingEntries) collector.sorted = end - kRingEntries;
  touch_pages_before(4 * std::min(end, kRingEntries));
  for (; collector.sorted != end; ++collector.sorted) {
    const Entry& entry = ring[collector.sorted % kRingEntries];
    if (!wait_for(entry, collector.sorted + 1)) continue;
    Bucket& bucket = bucket_of(entry.correlation);
    std::copy_backward(bucket.begin(), bucket.end() - 1, bucket.end());
    bucket[0] = {entry.launch, entry.correlation};
  }
}

const Launch* find_sorted(uint32_t correlation) {
  for (const Known& known : bucket_of(correlation)) {
    if (known.correlation == correlation) return &known.launch;
  }
  return nullptr;
}

}  // namespace

[[gnu::hot]] void note_launch(uint64_t correlation, uint64_t ticks) {
  if (own_tid == 0) [[unlikely]] {
    own_tid = static_cast<uint32_t>(syscall(SYS_gettid));
  }
  const uint32_t position = head.appended.fetch_add(1, std::memory_order_relaxed);
  Entry& entry = ring[position % kRingEntries];
  // The driver's next lock waits for these stores, and the collector's core has the ring's lines.
  __builtin_prefetch(&ring[(position + 8) % kRingEntries], 1);
  entry.correlation = static_cast<uint32_t>(correlation);
  entry.launch = {ticks, own_tid,
                  current_batch != 0 ? current_batch : head.shared_batch.load(std::memory_order_relaxed)};
  entry.number.store(position + 1, std::memory_order_release);
}

Launch find_launch(uint64_t correlation, bool communicates) {
  if (correlation == 0) return {};
  const record::Locked lock(collector.mutex);
  // Reading the ring's end takes its cache line from the launching thread, so that is done only on a miss.
  const Launch* launch = find_sorted(static_cast<uint32_t>(correlation));
  if (launch == nullptr) {
    sort_new_entries();
    launch = find_sorted(static_cast<uint32_t>(correlation));
  }
  if (launch == nullptr) return {};
  return {launch->ticks, launch->tid,
          communicates || (launch->batch & kShared) == 0 ? launch->batch & ~kShared : 0};
}

uint32_t new_batch() {
  const uint32_t batch = ++last_batch & ~kShared;
  return batch != 0 ? batch : ++last_batch & ~kShared;
}

uint32_t set_batch(uint32_t batch) {
  const uint32_t previous = current_batch;
  current_batch = batch;
  return previous;
}

uint32_t batch_of_this_thread() { return current_batch; }

void set_shared_batch(uint32_t batch) { head.shared_batch = batch | kShared; }

}  // namespace strait::gpu
