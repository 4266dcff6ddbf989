// The values of the storage counters, from the libraries' statistics and from the calls that were seen.
#pragma once

#include <array>
#include <cstdint>

#include "recording/probes/storage/transfers.h"

namespace strait::storage {

enum Metric : uint8_t { kBytes, kOps, kFastpath, kFallback, kUnaligned, kErrors, kBandwidth, kMetricCount };
inline constexpr int64_t kUnknownValue = -1;

struct Reading {
  bool is_active;  // the GPU has done I/O, or tried to
  std::array<char, 16> uuid;
  std::array<std::array<int64_t, kMetricCount>, 2> values;  // by Direction; cumulative, and without bandwidth
};
using Readings = std::array<Reading, kMostOrdinals>;  // by ordinal

// Says why if the library can give no counters.
bool find_statistics(Library library);
// Asks the library once, and returns whether it answered. If not, the GPUs whose calls were counted are still
// active. It is not for two threads at once.
bool read_statistics(Library library, Readings& readings);

// cuFile's statistics are off by default, and can be turned on only while its driver is open. They are left
// alone if the user has chosen a level, or if they could add nothing to what the calls show.
void turn_on_cufile_statistics();
void leave_cufile_statistics_to_program();

}  // namespace strait::storage
