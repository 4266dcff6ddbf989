#include "recording/probes/storage/batches.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <utility>

#include "recording/probes/storage/transfers.h"
#include "recording/record/word_map.h"

namespace strait::storage {
namespace {

namespace event_types = format::storage;

struct Entry {
  Transfer transfer;
  void* cookie;
  uint64_t submission;
  bool ambiguous;
};

// Oldest first.
struct Batch {
  unsigned capacity;
  size_t count;
  size_t room;
  Entry* entries;
  Batch* older;

  [[nodiscard]] std::span<Entry> pending() const { return {entries, count}; }
};

record::WordMap batches;
// A leak checker cannot see into the map, and would fail a program that never destroys its batch.
Batch* newest = nullptr;
record::Mutex mutex;  // for all of them, so that a batch cannot be freed while another thread polls it
std::atomic<uint64_t> last_submission = 0;

Batch* find_batch(const void* batch) {
  return batch != nullptr ? reinterpret_cast<Batch*>(batches.get(reinterpret_cast<uintptr_t>(batch)))
                          : nullptr;
}

unsigned capacity_of(const void* handle) {
  const record::Locked lock(mutex);
  const Batch* batch = find_batch(handle);
  return batch != nullptr ? batch->capacity : 0;
}

void append(const void* handle, const Entry& entry) {
  const record::Locked lock(mutex);
  Batch* batch = find_batch(handle);
  if (batch == nullptr) return;
  if (batch->count == batch->room) {
    const size_t room = std::max<size_t>(2 * batch->room, 16);
    auto* entries = static_cast<Entry*>(std::realloc(batch->entries, room * sizeof(Entry)));
    if (entries == nullptr) return;
    batch->room = room;
    batch->entries = entries;
  }
  batch->entries[batch->count++] = entry;
}

bool count_alike(const Transfer& a, const Transfer& b) {
  return a.direction == b.direction && a.path == b.path && a.ordinal == b.ordinal && a.reasons == b.reasons;
}

// A result names its entry only by the cookie, which programs are free to repeat. That matters only if the
// entries would count in different places.
std::optional<Entry> take(const void* handle, const void* cookie) {
  const record::Locked lock(mutex);
  Batch* batch = find_batch(handle);
  if (batch == nullptr) return std::nullopt;
  const std::span<Entry> pending = batch->pending();
  const auto matches = [&](const Entry& entry) { return entry.cookie == cookie; };
  const auto found = std::find_if(pending.begin(), pending.end(), matches);
  if (found == pending.end()) return std::nullopt;
  const auto differs = [&](const Entry& e) {
    return matches(e) && !count_alike(e.transfer, found->transfer);
  };
  if (std::any_of(found, pending.end(), differs)) {
    for (Entry& entry : pending) entry.ambiguous |= matches(entry);
  }
  const Entry taken = *found;
  std::copy(found + 1, pending.end(), found);
  --batch->count;
  return taken;
}

void end_without_result(const Transfer& transfer, record::TracedCall& call) {
  note_transfer(call, event_types::kQueuedReadNote, transfer);
  count_transfer(transfer, transfer.request.size, true);
}

int error_of(const abi::BatchEvent& event) {
  if (event.result < 0) return static_cast<int>(-event.result);
  if (event.status == abi::kComplete) return 0;
  return event.status == abi::kCancelled ? ECANCELED : EIO;
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    batches.abandon();
    mutex = {};
  });
}

}  // namespace

void add_batch(const void* batch, unsigned capacity) {
  const record::Locked lock(mutex);
  auto* added = batch != nullptr ? static_cast<Batch*>(std::calloc(1, sizeof(Batch))) : nullptr;
  if (added == nullptr) return;
  added->capacity = capacity;
  added->older = std::exchange(newest, added);
  batches.set(reinterpret_cast<uintptr_t>(batch), reinterpret_cast<uintptr_t>(added));
}

uint64_t add_entries(Library library, const void* batch, const abi::BatchEntry* entries, unsigned count) {
  const uint64_t submission = ++last_submission;
  // The library refuses such a call without reading the entries.
  if (entries == nullptr || count > capacity_of(batch)) return submission;
  for (const abi::BatchEntry& entry : std::span(entries, count)) {
    const Transfer transfer =
        describe(library, entry.opcode == abi::kWriteOpcode ? kWriting : kReading, entry.handle,
                 {entry.buffer, entry.size, entry.file_offset, entry.buffer_offset});
    append(batch, {transfer, entry.cookie, submission, false});
  }
  return submission;
}

void withdraw_entries(const void* batch, uint64_t submission) {
  const record::Locked lock(mutex);
  Batch* found = find_batch(batch);
  if (found == nullptr) return;
  const std::span<Entry> pending = found->pending();
  const auto is_withdrawn = [&](const Entry& entry) { return entry.submission == submission; };
  found->count = std::remove_if(pending.begin(), pending.end(), is_withdrawn) - pending.begin();
}

void end_entries(const void* batch, std::span<const abi::BatchEvent> events, record::TracedCall& call) {
  for (const abi::BatchEvent& event : events) {
    if (event.status == abi::kWaiting || event.status == abi::kPending) continue;
    const std::optional<Entry> entry = take(batch, event.cookie);
    if (!entry) continue;
    if (entry->ambiguous) {
      end_without_result(entry->transfer, call);
    } else if (const int error = error_of(event)) {
      note_transfer(call, event_types::kBatchReadNote, entry->transfer, 0, error);
      count_error(entry->transfer);
    } else {
      note_transfer(call, event_types::kBatchReadNote, entry->transfer, event.result);
      count_transfer(entry->transfer, event.result, true);
    }
  }
}

void remove_batch(const void* batch, record::TracedCall& call) {
  const record::Undisturbed undisturbed;
  Batch* removed = nullptr;
  {
    const record::Locked lock(mutex);
    removed = find_batch(batch);
    if (removed == nullptr) return;
    batches.set(reinterpret_cast<uintptr_t>(batch), 0);
    Batch** link = &newest;
    while (*link != removed) link = &(*link)->older;
    *link = removed->older;
  }
  for (const Entry& entry : removed->pending()) end_without_result(entry.transfer, call);
  std::free(removed->entries);
  std::free(removed);
}

}  // namespace strait::storage
