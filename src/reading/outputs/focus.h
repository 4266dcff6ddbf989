#pragma once

#include "reading/analysis/steps/steps.h"
#include "reading/parallel/team.h"

namespace strait::outputs {

// Gives a focus that names steps their times, for which the clocks have to be aligned already. Throws
// UsageError if the recording lacks those steps.
analysis::Focus locate_steps(const trace::Recording& recording, analysis::Focus focus,
                             const parallel::Team& team = {});

// The same, for one who would have nothing to say about a time after the run's end, and refuses that too.
analysis::Focus locate_focus(const trace::Recording& recording, const analysis::Focus& focus,
                             const parallel::Team& team = {});

}  // namespace strait::outputs
