// Finds the steps during the one pass. Only a few processes are followed, so that the cost does not grow with
// the job, and they have to agree.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reading/analysis/consumer.h"
#include "reading/analysis/steps/steps.h"
#include "reading/trace/symbols.h"

namespace strait::analysis {

// Every worker of a team makes one, and only the leader needs the locations.
class StepSearch {
 public:
  StepSearch(const trace::Recording& recording, std::span<const trace::Location> locations,
             const Focus& focus, const parallel::Team& team);

  [[nodiscard]] const std::vector<const trace::Process*>& followed() const { return followed_; }
  // Null unless the process is followed. What it finds comes back here when it finishes.
  std::unique_ptr<Consumer> make_consumer(Pass& pass);
  // At the leader, the steps that lie in this part of the run.
  std::optional<Steps> conclude(const Focus& part);

 private:
  Focus focus_;
  const parallel::Team& team_;
  std::vector<const trace::Process*> followed_;
  std::vector<std::optional<Steps>> found_;    // by each of those
  std::vector<std::vector<uint64_t>> places_;  // by site: a number for each of its frames
};

// For one who makes no diagnosis. It reads the few processes by itself, and gives all the steps, of which
// those in `exact` have exact edges.
std::optional<Steps> find_steps(const trace::Recording& recording, std::span<const trace::Location> locations,
                                const std::optional<StepRange>& exact = {});

}  // namespace strait::analysis
