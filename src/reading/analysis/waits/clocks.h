// Puts the times of all hosts on one clock, from the recorded messages and collectives.
#pragma once

#include <cstdint>
#include <optional>

#include "base/console.h"
#include "reading/analysis/waits/clock_fit.h"
#include "reading/parallel/team.h"
#include "reading/trace/recording.h"

namespace strait::analysis {

struct Alignment {
  // 0 on one host. Nothing if some host did not both send to the others and hear from them.
  std::optional<int64_t> uncertainty_ns = 0;
  int64_t backwards_ns = 0;  // where no straight lines fit, a receive still ends this long before its send
  bool is_draft = false;
};

// It reads every call, unless the recording is of one host.
Alignment align_clocks(trace::Recording& recording, const Console& console = {},
                       const parallel::Team& team = {});

// The same in two steps, for one who has to read every call anyway. Where hosts have many ranks, and two of
// each pin their clocks down, the first reads only those, and gives a draft.
Alignment draft_alignment(trace::Recording& recording, const Console& console, const parallel::Team& team);
// Completes a draft from what this worker has found of all crossings. False if the clocks had to move again.
bool confirm_alignment(trace::Recording& recording, waits::Links links, const parallel::Team& team,
                       Alignment& alignment);

}  // namespace strait::analysis
