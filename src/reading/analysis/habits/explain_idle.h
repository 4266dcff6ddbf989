#pragma once

#include <optional>

#include "reading/analysis/habits/habits.h"

namespace strait::analysis {

// One finding for all places, since a host may lose its time in a great many.
std::optional<Finding> explain_idle_gpus(const Evidence& evidence, std::span<const Habit> habits);

}  // namespace strait::analysis
