#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/prefetch.h"

namespace strait::analysis {

inline uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15;
  hash = (hash ^ hash >> 32U) * 0xd6e8'feb8'6659'fd93;
  return hash ^ hash >> 32U;
}

// A number for each channel, 0 at first. A program that uses its step as the tag has a channel for each
// message, so this is one flat array. The keys are hashes already.
class ChannelTable {
 public:
  uint64_t& operator[](uint64_t channel) {
    if (8 * used_ >= 7 * entries_.size()) grow();
    Entry& entry = find(channel | 1U);
    used_ += entry.key == 0 ? 1 : 0;
    entry.key = channel | 1U;
    return entry.value;
  }
  // Null unless the channel has been used.
  uint64_t* get(uint64_t channel) {
    if (entries_.empty()) return nullptr;
    Entry& entry = find(channel | 1U);
    return entry.key != 0 ? &entry.value : nullptr;
  }
  // Forgets every channel, and makes room for this many.
  void reset(size_t channels) {
    entries_.assign(std::bit_ceil(2 * channels + 2), {});
    used_ = 0;
  }
  void prefetch() const { prefetch_items(entries_.data(), entries_.size()); }

 private:
  struct Entry {
    uint64_t key = 0;
    uint64_t value = 0;
  };

  Entry& find(uint64_t key) {
    for (uint64_t i = key >> 1U;; ++i) {
      Entry& entry = entries_[i & (entries_.size() - 1)];
      if (entry.key == key || entry.key == 0) return entry;
    }
  }

  void grow() {
    const size_t capacity = entries_.empty() ? 64 : 2 * entries_.size();
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(capacity))) {
      if (entry.key != 0) find(entry.key) = entry;
    }
  }

  std::vector<Entry> entries_;
  size_t used_ = 0;
};

}  // namespace strait::analysis
