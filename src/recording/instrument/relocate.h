// Moves a function's first instructions out of the way of a jump.
#pragma once

#include <string_view>

#include "recording/format/function_plan.h"
#include "recording/instrument/verdict.h"

namespace strait::instrument {

// `code` is the whole function. Fills all of `patch` but its name, or says why it cannot.
Verdict relocate(std::string_view code, uint64_t address, format::function_plan::Function& patch);

}  // namespace strait::instrument
