#pragma once

#include <atomic>
#include <cstdint>

#include "recording/record/system.h"

namespace strait::record {

constexpr uint64_t mix_bits(uint64_t key) { return key * 0x9e37'79b9'7f4a'7c15; }

// A map between non-zero words that any thread reads without a lock. 0 stands for "no value".
//
// Keys are never removed, only given the value 0: they are handles and addresses, which their allocators
// reuse. A table that was outgrown stays allocated, since a reader may still be in it.
class WordMap {
 public:
  [[nodiscard, gnu::always_inline]] uint64_t get(uint64_t key) const {
    const Table* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return 0;
    const Entry* entry = table->find(key);
    return entry != nullptr ? entry->value.load(std::memory_order_acquire) : 0;
  }

  // Does nothing when memory has run out.
  void set(uint64_t key, uint64_t value);
  // Clears the value unless another thread has already replaced it.
  void clear_if(uint64_t key, uint64_t expected);
  // Clears the value of each key that `accept` takes.
  template <class Accept>
  void clear_where(Accept accept) {
    const Locked lock(mutex_);
    const Table* table = table_.load(std::memory_order_relaxed);
    for (uint64_t i = 0; table != nullptr && i <= table->mask; ++i) {
      Entry& entry = table->entries()[i];
      if (entry.value != 0 && accept(entry.key.load())) entry.value = 0;
    }
  }
  // Adds 1 to the value and returns the sum.
  uint64_t increment(uint64_t key);
  // Only for the child of a fork, where no other thread exists and the lock may be held by none.
  void abandon();

 private:
  struct Entry {
    std::atomic<uint64_t> key;
    std::atomic<uint64_t> value;
  };
  struct Table {
    uint64_t mask;
    uint64_t used;

    [[nodiscard]] Entry* entries() const { return reinterpret_cast<Entry*>(const_cast<Table*>(this) + 1); }
    [[nodiscard, gnu::always_inline]] Entry* find(uint64_t key) const {
      for (uint64_t i = mix_bits(key) >> 32U;; ++i) {
        Entry& entry = entries()[i & mask];
        const uint64_t found = entry.key.load(std::memory_order_acquire);
        if (found == key) [[likely]] {
          return &entry;
        }
        if (found == 0) return nullptr;
      }
    }
    void insert(uint64_t key, uint64_t value);
  };

  void set_locked(uint64_t key, uint64_t value);

  std::atomic<Table*> table_ = nullptr;
  Mutex mutex_;
};

}  // namespace strait::record
