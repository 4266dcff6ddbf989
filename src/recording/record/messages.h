// What the probes tell the user.
#pragma once

#include <cstdint>

namespace strait::record {

enum class Severity : uint8_t { kWarning, kError };

// True for the first process of the job that asks. Nothing is printed on the topic afterwards.
bool claim_topic(const char* topic);

// Prints one line on standard error, unless some process of the job has already spoken on this topic. If the
// program has closed or replaced its standard error, the launcher prints the line when the program ends.
[[gnu::format(printf, 3, 4)]] void say_once(Severity severity, const char* topic, const char* message, ...);

// A warning that something is not recorded. It is said once, and the report repeats it.
[[gnu::format(printf, 2, 3)]] void give_notice(const char* topic, const char* message, ...);

}  // namespace strait::record
