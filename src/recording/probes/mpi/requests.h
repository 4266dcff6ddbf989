// What each outstanding request is for, so that the call that completes it can say what it completed.
//
// A handle is not a unique key. Libraries give one shared handle to every send that finished at once, and
// under MPI_THREAD_MULTIPLE a handle can be reissued before the call that freed it has returned. Equal
// handles are therefore told apart by where the program keeps them, and otherwise taken oldest first.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "recording/probes/mpi/members.h"
#include "recording/probes/mpi/world.h"
#include "recording/record/word_map.h"

namespace strait::mpi {

struct Request {
  enum class Kind : uint8_t {
    kOther,
    kSend,
    kReceive,
    kAssumedReceive,  // its status cannot be trusted, so it is taken to have received what it asked for
    kCollective,
    kRead,
  };

  int64_t id = 0;  // 0 while a persistent request is inactive, or when the call that started it was filtered
  Kind kind = Kind::kOther;
  bool persistent = false;
  uint16_t origin = 0;  // the event type of the call that started it
  int32_t tag = 0;
  int64_t communicator = 0;
  const Members* peers = &kNoMembers;
  int32_t peer = 0;
  int32_t datatype = 0;
  int64_t bytes_sent = 0;
  int64_t bytes_received = 0;
};

class RequestTable {
 public:
  [[gnu::always_inline]] void add(Handle handle, Word address, const Request& request) {
    const Guard guard(*this);
    if (free_ == 0 && !grow()) [[unlikely]] {
      return;
    }
    const uint32_t index = free_;
    free_ = entries_[index].next;
    entries_[index] = {handle, address, 0, request};
    append(index);
  }

  // Calls `use` with the request, if there is one. It returns whether the request stays in the table.
  template <class Use>
  [[gnu::always_inline]] void visit(Handle handle, Word address, Use use) {
    const Guard guard(*this);
    if (capacity_ == 0) return;
    Bucket& bucket = bucket_of(handle);
    const auto [index, previous] = search(bucket, handle, address);
    if (index == 0 || use(entries_[index].request)) return;
    (previous != 0 ? entries_[previous].next : bucket.head) = entries_[index].next;
    if (bucket.tail == index) bucket.tail = previous;
    entries_[index].next = free_;
    free_ = index;
  }

 private:
  // Index 0 is unused and ends a list.
  struct Entry {
    Handle handle;
    Word address;
    uint32_t next;
    Request request;
  };
  struct Bucket {
    uint32_t head;
    uint32_t tail;
  };
  struct Found {
    uint32_t index = 0;
    uint32_t previous = 0;
  };

  // Locks only under MPI_THREAD_MULTIPLE, where the library's own locks cost more.
  class Guard {
   public:
    [[gnu::always_inline]] explicit Guard(RequestTable& table) : busy_(table.busy_) {
      while (world.concurrent && busy_.exchange(true, std::memory_order_acquire)) sched_yield();
    }
    [[gnu::always_inline]] ~Guard() { busy_.store(false, std::memory_order_release); }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;

   private:
    std::atomic_ref<bool> busy_;
  };

  [[gnu::always_inline]] Bucket& bucket_of(Handle handle) {
    return buckets_[record::mix_bits(handle) >> 32U & (capacity_ - 1)];
  }

  [[gnu::always_inline]] void append(uint32_t index) {
    Bucket& bucket = bucket_of(entries_[index].handle);
    (bucket.tail != 0 ? entries_[bucket.tail].next : bucket.head) = index;
    bucket.tail = index;
  }

  [[nodiscard, gnu::always_inline]] Found search(const Bucket& bucket, Handle handle, Word address) const {
    int passed = 0;
    Found oldest;
    for (Found at{bucket.head, 0}; at.index != 0; at = {entries_[at.index].next, at.index}) {
      if (entries_[at.index].handle != handle) continue;
      if (entries_[at.index].address == address) return at;
      if (oldest.index == 0) oldest = at;
      // Bounds the cost for a program that copies thousands of equal handles elsewhere. A thread must also
      // get past those of the other threads.
      if (++passed == (world.concurrent ? 1024 : 64)) break;
    }
    return oldest;
  }

  bool grow();

  alignas(64) Entry* entries_ = nullptr;
  Bucket* buckets_ = nullptr;
  uint32_t capacity_ = 0;
  uint32_t free_ = 0;
  bool busy_ = false;
};

[[gnu::visibility("hidden")]] extern std::array<RequestTable, 16> request_tables;
// Messages that a matched probe has claimed and no receive has taken yet.
[[gnu::visibility("hidden")]] extern RequestTable matched_messages;
[[gnu::visibility("hidden")]] extern int64_t last_request_id;

[[gnu::always_inline]] inline RequestTable& requests_for(Handle handle) {
  return request_tables[record::mix_bits(handle) >> 60U];
}

[[gnu::always_inline]] inline int64_t new_request_id() {
  return world.concurrent ? ++std::atomic_ref(last_request_id) : ++last_request_id;
}

void abandon_requests();

}  // namespace strait::mpi
