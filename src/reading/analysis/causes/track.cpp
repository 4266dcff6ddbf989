#include "reading/analysis/causes/track.h"

#include <cstdlib>

#include "reading/analysis/channel_table.h"

namespace strait::analysis::causes {
namespace {

// A merged sighting stands for at most this part of its distance from now.
constexpr int64_t kResolution = 32;

// One of the two stays, by a lot that is weighted by their times, so that every spot keeps its expected time.
void merge(Sighting& first, const Sighting& second) {
  const int64_t time_ns = first.time_ns + second.time_ns;
  const uint64_t lot = mix(second.end_ns, time_ns) % static_cast<uint64_t>(time_ns);
  if (lot < static_cast<uint64_t>(second.time_ns)) first = second;
  first.time_ns = time_ns;
  first.kind = Sighting::Kind::kInstant;
}

}  // namespace

void Track::tidy(int64_t now_ns, size_t most) {
  if (sorted_ != sightings_.size()) {
    const auto added = sightings_.begin() + static_cast<ptrdiff_t>(sorted_);
    std::ranges::stable_sort(added, sightings_.end(), {}, &Sighting::end_ns);
    const auto later =
        std::ranges::upper_bound(sightings_.begin(), added, added->end_ns, {}, &Sighting::end_ns);
    std::ranges::inplace_merge(later, added, sightings_.end(), {}, &Sighting::end_ns);
    gap_end_ns_ = 0;
  }
  if (sightings_.size() > std::max(most, thinned_ * 3 / 2)) {
    const auto future = std::ranges::upper_bound(sightings_, now_ns, {}, &Sighting::end_ns);
    const auto end = static_cast<size_t>(sightings_.end() - future) > most ? sightings_.end() : future;
    auto kept = sightings_.begin();
    for (auto next = kept; next != end; ++next) {
      const int64_t most_ns = std::abs(next->end_ns - now_ns) / kResolution;
      if (kept != sightings_.begin() && next->end_ns - kept[-1].end_ns <= most_ns &&
          kept[-1].time_ns + next->time_ns <= most_ns) {
        merge(kept[-1], *next);
      } else {
        *kept++ = *next;
      }
    }
    sightings_.erase(kept, end);
    thinned_ = sightings_.size();
    gap_end_ns_ = 0;
  }
  sorted_ = sightings_.size();
}

}  // namespace strait::analysis::causes
