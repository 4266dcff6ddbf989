#include "reading/analysis/counter_track.h"

#include <cmath>

#include "recording/format/varint.h"

namespace strait::analysis {

void CounterTrack::finish(size_t first_slice, size_t last_slice) const {
  const auto mean_at = [&](size_t slice) {
    return std::llround(sums_[slice] / static_cast<double>(samples_[slice]));
  };
  size_t first_sampled = 0;
  while (samples_.at(first_sampled) == 0) ++first_sampled;
  int64_t value = is_total_ ? 0 : mean_at(first_sampled);
  for (size_t slice = 0; slice < Grid::kSlices; ++slice) {
    if (samples_[slice] != 0) {
      value = mean_at(slice);
    } else if (!is_total_ && (slice < first_slice || slice > last_slice)) {
      continue;
    }
    series_->sums[slice] = format::wrapping_add(series_->sums[slice], value);
    ++series_->tracks[slice];
    series_->samples[slice] += samples_[slice];
  }
}

}  // namespace strait::analysis
