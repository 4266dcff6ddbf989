#include "recording/probes/mpi/requests.h"

#include <sys/mman.h>

#include <algorithm>

namespace strait::mpi {

std::array<RequestTable, 16> request_tables;
RequestTable matched_messages;
int64_t last_request_id = 0;

// Called when every entry is in use.
bool RequestTable::grow() {
  const record::Undisturbed undisturbed;
  constexpr size_t kBytesPerEntry = sizeof(Entry) + sizeof(Bucket);
  const uint32_t capacity = std::max(32U, 2 * capacity_);
  auto* entries = static_cast<Entry*>(record::allocate_pages(capacity * kBytesPerEntry));
  if (entries == nullptr) return false;
  const RequestTable old = *this;
  entries_ = entries;
  buckets_ = reinterpret_cast<Bucket*>(entries + capacity);
  capacity_ = capacity;
  // List by list, so that equal handles keep their order.
  for (const Bucket& bucket : std::span(old.buckets_, old.capacity_)) {
    for (uint32_t index = bucket.head; index != 0; index = old.entries_[index].next) {
      entries_[index] = old.entries_[index];
      entries_[index].next = 0;
      append(index);
    }
  }
  for (uint32_t index = capacity - 1; index >= std::max(1U, old.capacity_); --index) {
    entries_[index].next = free_;
    free_ = index;
  }
  if (old.entries_ != nullptr) munmap(old.entries_, old.capacity_ * kBytesPerEntry);
  return true;
}

void abandon_requests() {
  request_tables = {};
  matched_messages = {};
}

}  // namespace strait::mpi
