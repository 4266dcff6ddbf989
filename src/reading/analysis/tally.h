#pragma once

#include <array>
#include <cstdint>

#include "reading/trace/recording.h"

namespace strait::analysis {

// What one process did at one place in the program, as the consumer of a finding hands it to the leader. Each
// finding says what its tallies count.
struct Tally {
  uint8_t kind = 0;  // for a consumer that has several
  uint32_t site = 0;
  trace::StringId function = trace::kEmptyWord;
  trace::StringId subject = trace::kEmptyWord;
  int64_t peer = format::kNoPeer;
  std::array<int64_t, 3> details{};

  // These add up.
  int64_t time_ns = 0;
  int64_t other_ns = 0;
  uint64_t count = 0;
  uint64_t groups = 0;
  uint64_t bytes = 0;

  // The pass fills these in, the last only if it is 0.
  uint32_t detector = 0;  // an index into kDetectors
  uint32_t process = 0;   // an index into Recording::processes
  int64_t rank = 0;
  int64_t run_ns = 0;  // the life of the process, without the starting and ending of libraries

  Tally& operator+=(const Tally& other) {
    time_ns += other.time_ns;
    other_ns += other.other_ns;
    count += other.count;
    groups += other.groups;
    bytes += other.bytes;
    return *this;
  }
};

// The first tally of a key gives it all that does not add up.
template <class Map>
void add_to(Map& tallies, const typename Map::key_type& key, const Tally& tally) {
  const auto [entry, is_new] = tallies.try_emplace(key, tally);
  if (!is_new) entry->second += tally;
}

}  // namespace strait::analysis
