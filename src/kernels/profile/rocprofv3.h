// What differs between the versions of rocprofv3.
#pragma once

#include <set>
#include <span>
#include <string>

namespace strait::counters {

struct Rocprofv3 {
  std::string program;
  std::set<std::string> offered;  // empty if it does not say
  std::set<std::string> defined;  // by Strait, and so among those offered
  bool has_rocpd = false;         // from ROCm 7.0 on, when the definitions of counters changed too
  bool has_csv = true;
};

// Throws Error if there is none.
Rocprofv3 find_rocprofv3();

// The file for --extra-counters. Empty if none of the counters needs a definition.
std::string counter_definitions(const Rocprofv3& rocprof, std::span<const std::string> counters,
                                const std::string& architecture);

}  // namespace strait::counters
