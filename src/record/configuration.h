#pragma once

#include <climits>
#include <cstdint>

#include <array>
#include <span>

#include "format/layout.h"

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
  format::ClockPair loaded_at;  // TSC and boot time
};

const Configuration& configuration();

// An environment variable that is not set reads as empty, or as 0.
void copy_variable(const char* name, std::span<char> into);
int64_t number_in(const char* name);

enum class Severity : uint8_t { kWarning, kError };

// True for the first process of the job that asks. Nothing is printed on the topic afterwards.
bool claim_topic(const char* topic);

// Prints one line on standard error, unless some process of the job has already spoken on this topic. If the
// program has closed or replaced its standard error, the launcher prints the line when the program ends.
[[gnu::format(printf, 3, 4)]] void say_once(Severity severity, const char* topic, const char* message, ...);

// A warning that something is not recorded. It is said once, and the report repeats it.
[[gnu::format(printf, 2, 3)]] void give_notice(const char* topic, const char* message, ...);

}  // namespace strait::record
