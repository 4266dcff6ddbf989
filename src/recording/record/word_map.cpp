#include "recording/record/word_map.h"

namespace strait::record {

void WordMap::Table::insert(uint64_t key, uint64_t value) {
  uint64_t i = mix_bits(key) >> 32U;
  while (entries()[i & mask].key.load(std::memory_order_relaxed) != 0) ++i;
  entries()[i & mask].value.store(value, std::memory_order_relaxed);
  entries()[i & mask].key.store(key, std::memory_order_release);
  ++used;
}

void WordMap::set_locked(uint64_t key, uint64_t value) {
  constexpr uint64_t kFirstCapacity = 128;
  if (key == 0) return;
  Table* table = table_.load(std::memory_order_relaxed);
  if (Entry* entry = table != nullptr ? table->find(key) : nullptr) {
    entry->value.store(value, std::memory_order_release);
    return;
  }
  if (value == 0) return;
  if (table == nullptr || table->used > table->mask / 2) {
    const uint64_t capacity = table != nullptr ? 2 * (table->mask + 1) : kFirstCapacity;
    auto* larger = static_cast<Table*>(allocate_pages(sizeof(Table) + capacity * sizeof(Entry)));
    if (larger == nullptr) return;
    larger->mask = capacity - 1;
    for (uint64_t i = 0; table != nullptr && i <= table->mask; ++i) {
      const Entry& entry = table->entries()[i];
      if (entry.value != 0) larger->insert(entry.key, entry.value);
    }
    table = larger;
    table_.store(table, std::memory_order_release);
  }
  table->insert(key, value);
}

void WordMap::set(uint64_t key, uint64_t value) {
  const Locked lock(mutex_);
  set_locked(key, value);
}

void WordMap::clear_if(uint64_t key, uint64_t expected) {
  const Locked lock(mutex_);
  if (get(key) == expected) set_locked(key, 0);
}

uint64_t WordMap::increment(uint64_t key) {
  const Locked lock(mutex_);
  const uint64_t value = get(key) + 1;
  set_locked(key, value);
  return value;
}

void WordMap::abandon() {
  table_ = nullptr;
  mutex_ = {};
}

}  // namespace strait::record
