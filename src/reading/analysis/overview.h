// What the plots of a run need beyond its profile. It has no pointers and no ids of one reading, and adds up
// rank by rank in any order, so it may be gathered anywhere. Its size does not grow with the number of calls.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "reading/analysis/finding.h"

namespace strait::analysis {

// The first six are what a thread is inside of. The others run on a GPU.
enum class Occupation : uint8_t {
  kMessages,
  kCollectives,
  kOneSided,
  kFiles,
  kGpuCalls,
  kOtherCalls,
  kKernels,
  kCopies,
  kOwnCode
};
inline constexpr size_t kHostOccupations = 6;
inline constexpr size_t kOccupations = 8;  // the program's own code is what remains

// Cuts a run into slices of time, and its recorded ranks into rows of neighbours.
struct Grid {
  static constexpr size_t kSlices = 360;
  static constexpr size_t kMostRows = 32;

  int64_t start_ns = 0;
  int64_t slice_ns = 1;
  size_t ranks_per_row = 1;

  [[nodiscard]] int64_t length_ns() const { return slice_ns * static_cast<int64_t>(kSlices); }
};

Grid grid_of(const Profile& profile);

using Slices = std::array<int64_t, Grid::kSlices>;

struct TimelineRow {
  Slices running_ns{};                         // the ranks' lifetimes
  std::array<Slices, kOccupations> busy_ns{};  // of outermost calls, and of GPU work
};

// Class 0 is the empty transfers, and class n has those from 2^(n-1) bytes to just under 2^n.
using SizeClasses = std::array<Messages, 65>;

struct CounterKey {
  std::string layer;
  std::string name;
  std::string unit;
  int64_t divisor = 1;  // the samples are whole numbers, this many to the unit
  auto operator<=>(const CounterKey&) const = default;
};

// Over all processes and GPUs.
struct CounterSeries {
  Slices sums{};  // of the latest value of each track
  Slices tracks{};
  Slices samples{};
};

struct Frame {
  int64_t time_ns = 0;  // with the frames inside it
  Occupation occupation = Occupation::kOwnCode;
  uint64_t open_calls = 0;  // that never returned

  Frame& operator+=(const Frame& other) {
    return *this = {time_ns + other.time_ns, std::min(occupation, other.occupation),
                    open_calls + other.open_calls};
  }
};

// By path, outermost first. Every prefix of a path is there too, and so comes just before it.
using Frames = std::map<std::vector<std::string>, Frame>;
inline constexpr size_t kDeepestFrame = 48;

struct Overview {
  std::map<size_t, TimelineRow> rows;
  SizeClasses messages{};     // point to point and one-sided
  SizeClasses collectives{};  // what each rank sent
  Slices bytes_read{};        // from files
  Slices bytes_written{};
  std::map<CounterKey, CounterSeries> counters;
  Frames calls;  // without those that took less than 0.01% of their process's calls

  Overview& operator+=(const Overview& other);
};

Overview make_overview(const Evidence& evidence, Progress* progress = nullptr);

}  // namespace strait::analysis
