#include "reading/outputs/focus.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/units.h"
#include "reading/analysis/steps/search.h"
#include "reading/parallel/wire.h"

namespace strait::outputs {

analysis::Focus locate_steps(const trace::Recording& recording, analysis::Focus focus,
                             const parallel::Team& team) {
  if (!focus.steps) return focus;
  std::optional<analysis::Steps> steps;
  if (team.leads()) steps = analysis::find_steps(recording, trace::symbolise(recording), focus.steps);
  parallel::broadcast(team, steps);
  const std::string folder = display_path(recording.folder);
  if (!steps) {
    throw UsageError(fmt::format("--steps: no repeating step was found in {}. Use --from and --to.", folder));
  }
  auto& [first, last] = *focus.steps;
  if (last == INT64_MAX) last = steps->last();
  if (std::max(first, last) > steps->last()) {
    throw UsageError(fmt::format("--steps: {} has only the steps 0-{}.", folder, steps->last()));
  }
  focus.window = steps->times_of(first, last);
  return focus;
}

analysis::Focus locate_focus(const trace::Recording& recording, const analysis::Focus& focus,
                             const parallel::Team& team) {
  int64_t end_ns = 0;
  for (const trace::Process& process : recording.processes) {
    end_ns = std::max(end_ns, process.end_after(process.open_until_ns));
  }
  if (focus.window.start_ns >= end_ns) {
    throw UsageError(fmt::format("--from is after the end of {}, at {}.", display_path(recording.folder),
                                 format_duration(end_ns)));
  }
  return locate_steps(recording, focus, team);
}

}  // namespace strait::outputs
