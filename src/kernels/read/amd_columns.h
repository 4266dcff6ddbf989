// What the layouts of AMD's tools share: the spellings of counters, and timestamps.
#pragma once

#include "kernels/read/csv.h"
#include "kernels/read/read.h"

namespace strait::counters {

// Opens a file of dispatches, whose columns then have the names that rocprof-compute gives them.
Csv open_dispatches(const fs::path& path);

// Finds the wanted input that a file's name for a counter stands for.
class InputNames {
 public:
  struct Match {
    size_t input;
    bool is_channel;  // "TCC_HIT[3]": one of the L2 channels that make up the total
  };

  explicit InputNames(std::span<const std::string> inputs);
  [[nodiscard]] std::optional<Match> find(std::string_view name) const;

 private:
  std::unordered_map<std::string, size_t> indexes_;
};

// Whether so many channels are all of them.
bool are_all_channels(size_t channels, const Facts& facts);

// The difference of two timestamps, which have more digits than a double or a spreadsheet keeps.
class Timestamps {
 public:
  Timestamps(Csv& csv, std::vector<std::string>& warnings);
  double duration_ns();

 private:
  Csv& csv_;
  std::vector<std::string>& warnings_;
  std::optional<size_t> start_;
  std::optional<size_t> end_;
  bool warned_ = false;
};

}  // namespace strait::counters
