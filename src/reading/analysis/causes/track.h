// What is remembered of a rank's observations of one kind, so that any recent stretch of time can be summed.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "reading/analysis/causes/spots.h"

namespace strait::analysis::causes {

enum Role : uint8_t { kLate, kWaiting };

struct Sighting {
  enum class Kind : uint8_t {
    kInstant,  // it stands for the time, and was there only at the end
    kSleep,    // it was there all the time
    kExact,    // it was there that long, since the rank's last call
  };

  int64_t end_ns;
  int64_t time_ns;
  SpotId spot;
  Kind kind;
  bool is_repeat;                  // the sample before it was in the same function
  std::array<uint32_t, 2> uses{};  // by Role: the comparisons that it was in

  [[nodiscard]] int64_t start_ns() const { return end_ns - (kind == Kind::kSleep ? time_ns : 0); }
  [[nodiscard]] int64_t time_within_ns(int64_t from_ns, int64_t to_ns) const {
    if (kind != Kind::kSleep) return end_ns > from_ns && end_ns <= to_ns ? time_ns : 0;
    return std::max<int64_t>(std::min(end_ns, to_ns) - std::max(start_ns(), from_ns), 0);
  }
};

class Track {
 public:
  [[nodiscard]] const Sighting* latest() const { return sightings_.empty() ? nullptr : &sightings_.back(); }
  void add(const Sighting& sighting) {
    // Thousands of ranks have a track each, and doubling would leave half of that memory unused.
    if (sightings_.size() == sightings_.capacity()) sightings_.reserve(sightings_.size() * 5 / 4 + 16);
    sightings_.push_back(sighting);
  }
  // Puts those that were added in order. Where more than `most` lie before `now_ns`, or after it, those far
  // from it are merged, so that a stretch from there to now still has dozens.
  void tidy(int64_t now_ns, size_t most);

  // Calls visit(sighting) for those that have time after `start_ns` and up to `end_ns`.
  template <class Visit>
  void for_each_within(int64_t start_ns, int64_t end_ns, Visit visit) {
    if (start_ns >= gap_start_ns_ && end_ns < gap_end_ns_) return;
    auto next = std::ranges::upper_bound(sightings_, start_ns, {}, &Sighting::end_ns);
    for (; next != sightings_.end() && next->start_ns() <= end_ns; ++next) visit(*next);

    gap_start_ns_ = next != sightings_.begin() ? next[-1].end_ns : 0;
    gap_end_ns_ = next != sightings_.end() ? next->start_ns() : INT64_MAX;
  }

 private:
  // Most stretches are far shorter than the time between two samples, so the last gap saves the search.
  int64_t gap_start_ns_ = 0;
  int64_t gap_end_ns_ = INT64_MAX;
  std::vector<Sighting> sightings_;
  size_t sorted_ = 0;
  size_t thinned_ = 0;  // how many were left by the last merging
};

}  // namespace strait::analysis::causes
