// Picks, among all that a thread repeats, the step that its user means.
#pragma once

#include <optional>
#include <span>

#include "reading/analysis/steps/steps.h"
#include "reading/analysis/steps/visits.h"

namespace strait::analysis::steps {

// `calls` runs from the thread's first call that counts to its last call of any kind. The result lacks its
// rank, and is not summarised yet.
std::optional<Steps> find_main_loop(std::span<const Visits> nodes, const trace::Window& calls,
                                    bool was_cut_short);

}  // namespace strait::analysis::steps
