// The flags that name a part of a run.
#pragma once

#include "cli/arguments.h"
#include "reading/analysis/steps/steps.h"

namespace strait::cli {

inline constexpr Option kFromOption{
    "from", '\0', "TIME", "only from this time since the start of the run: 2.5 (seconds), 300ms, 4min"};
inline constexpr Option kToOption{"to", '\0', "TIME", "only until this time"};
inline constexpr Option kStepsOption{"steps", '\0', "RANGE",
                                     "only these steps, which count from 0: 27, 10-19, or 10- for the rest"};

// Throws UsageError.
analysis::Focus read_focus(const Arguments& arguments);

}  // namespace strait::cli
