// Strait's rules: one row for each cause of a slow dispatch.
#pragma once

#include <span>
#include <string_view>

#include "kernels/rules/diagnosis.h"
#include "kernels/rules/signals.h"

namespace strait::counters {

enum class Kind : uint8_t {
  kFault,  // reported only if mending it would save enough
  kLimit,  // the hardware is the limit, so there may be nothing to save
  kTiny    // hides every other
};

struct Test {
  std::string_view quantity;
  Signal signal;
  bool at_least;
  double threshold;
  std::string_view unit = "%";
};

struct Cause {
  std::string_view id;  // of several rows with one id, the first that holds is taken
  Kind kind;
  Place place;
  std::string_view label;
  std::string_view title;
  Test test;
  bool (*also)(const Signals&);
  double (*saving)(const Signals&);  // as a fraction of the duration
  std::string_view explains;         // ids of the rules that only see this one's symptoms
  std::string_view impact;
  std::string_view advice;
};

std::span<const Cause> causes();

}  // namespace strait::counters
