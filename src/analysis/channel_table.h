#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace strait::analysis {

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
