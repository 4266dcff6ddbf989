// A share lies between 0 and 100%. Its part and its whole may come from two runs of a kernel, though, and
// then the quotient can be anything.
#pragma once

#include <optional>
#include <string_view>

#include "kernels/formula.h"

namespace strait::counters {

// Brings a value that noise has taken just out of range back to its edge. Nothing for one that is far out.
std::optional<double> as_share(double pct);

// Applies as_share() if the metric is a share, and gives the reason where that leaves no number.
void keep_in_range(std::string_view key, Value& value);

}  // namespace strait::counters
