#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "reading/analysis/channel_table.h"

namespace strait::analysis {

// Values in the order in which their keys were first used. Each of thousands of ranks has one, mostly with a
// few keys that fit a cache line or two, so only the keys after those are hashed.
template <class Key, class Value>
class KeyedList {
 public:
  Value& operator[](Key key) {
    const size_t searched = std::min(entries_.size(), kMostSearched);
    for (size_t i = 0; i < searched; ++i) {
      if (entries_[i].first == key) return entries_[i].second;
    }
    if (searched == kMostSearched) {
      if (!further_) further_ = std::make_unique<ChannelTable>();
      uint64_t& index = (*further_)[mix(1, key)];
      if (index != 0) return entries_[index].second;
      index = entries_.size();
    }
    return entries_.emplace_back(key, Value{}).second;
  }
  [[nodiscard]] const std::vector<std::pair<Key, Value>>& entries() const { return entries_; }
  void prefetch() const { prefetch_items(entries_.data(), std::min(entries_.size(), kMostSearched)); }

 private:
  static constexpr size_t kMostSearched = 16;

  std::vector<std::pair<Key, Value>> entries_;
  std::unique_ptr<ChannelTable> further_;
};

}  // namespace strait::analysis
