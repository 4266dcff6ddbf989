#pragma once

#include <climits>
#include <cstdint>

#include <array>
#include <span>

#include "recording/format/layout.h"

namespace strait::record {

// What the launcher asked for. It is copied when the library loads, because programs edit their environment.
struct Configuration {
  std::array<char, PATH_MAX> log_folder;  // empty: record nothing
  std::array<char, PATH_MAX> notice_folder;
  std::array<char, 16> clock;
  int64_t slot;
  int64_t window_start_ns;  // in boot time; 0 for no such edge
  int64_t window_end_ns;
  bool measure_usage;
  bool quiet;
  std::array<uint64_t, 2> standard_error;  // its device and inode
  format::ClockPair loaded_at;             // TSC and boot time
};

const Configuration& configuration();

// An environment variable that is not set reads as empty, or as 0.
void copy_variable(const char* name, std::span<char> into);
int64_t number_in(const char* name);

}  // namespace strait::record
