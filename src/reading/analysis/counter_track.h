// One process's samples of one counter, on the grid of an overview. Processes sample at times of their own,
// so a mean of the samples in a slice would be of whichever happened to fall there. Each track instead has a
// value in every slice: its latest.
#pragma once

#include "reading/analysis/overview.h"

namespace strait::analysis {

class CounterTrack {
 public:
  // A running total counts from 0, and what it has counted stays when its process ends. Any other counter has
  // no value outside the process's lifetime.
  CounterTrack(CounterSeries& series, std::string_view key, std::string_view unit)
      : series_(&series), is_total_(unit == "count" || (unit == "bytes" && !key.ends_with("_usage"))) {}

  void add(size_t slice, int64_t value) {
    sums_[slice] += static_cast<double>(value);
    ++samples_[slice];
  }

  // Joins the series. The process ran from the first of these slices to the last.
  void finish(size_t first_slice, size_t last_slice) const;

 private:
  CounterSeries* series_;
  bool is_total_;
  std::array<double, Grid::kSlices> sums_{};
  Slices samples_{};
};

}  // namespace strait::analysis
