// A cause of lost time, with what it cost and what to change.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reading/analysis/profile.h"
#include "reading/trace/symbols.h"

namespace strait::analysis {

// The code to change, which ran before the call that a finding names.
struct Cause {
  enum class Kind : uint8_t {
    kHostCode,
    kDataLoading,
    kSynchronisation,
    kLaunchOverhead,
    kPageableCopy,
    kFileIo,
    kCompiling,
    kGarbageCollection,
    kNoCore
  };

  Kind kind = Kind::kHostCode;
  trace::Frame frame;  // the function, at its hottest line; empty when no code is known
  int64_t excess_ns = 0;
  std::map<int64_t, int64_t> time_by_rank_ns;  // in that function, for the ranks that were compared
};

// The one occasion that cost the most.
struct Occasion {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  std::optional<int64_t> step;
};

struct Finding {
  std::string id;       // "late_sender"
  int64_t rank = -1;    // the one that caused it; -1 when all ranks do alike
  int64_t cost_ns = 0;  // summed over the ranks that pay it
  std::string function;
  uint32_t site = 0;  // where that rank calls the function; an index into Recording::sites
  std::string summary;
  std::vector<std::string> evidence;
  std::string advice;
  std::optional<Cause> cause;
  std::optional<Occasion> worst;
};

struct Steps;

// What findings are worked out from.
struct Evidence {
  const trace::Recording& recording;
  const Profile& profile;
  std::span<const trace::Location> locations;
  const Steps* steps = nullptr;  // null if none were found
};

// Time that a rank spent in the calls at one site, and that a finding about a late rank already charges.
struct ChargedWait {
  int64_t rank;
  uint32_t site;
  int64_t time_ns;
};

// A call this short, for a message this small, pays for the message and waits for nobody.
inline constexpr uint64_t kSmallMessageBytes = 1024;
inline constexpr int64_t kLongestOverheadNs = 50'000;

// `amount` times part / whole, or 0 for an empty whole.
inline int64_t scaled(int64_t amount, int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<int64_t>(__int128_t{amount} * part / whole) : 0;
}

// The least cost that is worth a change, out of this much time.
inline int64_t least_notable_ns(int64_t total_ns) {
  constexpr int64_t kLeastPercent = 3;
  constexpr int64_t kLeastCostNs = 5'000'000;
  return std::max(kLeastCostNs, scaled(total_ns, kLeastPercent, 100));
}
inline bool is_notable(int64_t cost_ns, int64_t total_ns) { return cost_ns >= least_notable_ns(total_ns); }

// The few largest, in order.
template <class Key>
std::vector<std::pair<Key, int64_t>> largest(const std::map<Key, int64_t>& amounts) {
  constexpr size_t kMost = 3;
  std::vector<std::pair<Key, int64_t>> sorted(amounts.begin(), amounts.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  sorted.resize(std::min(sorted.size(), kMost));
  return sorted;
}

}  // namespace strait::analysis
