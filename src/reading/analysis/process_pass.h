// The one pass over a process: it hands each call to the consumers that want it.
#pragma once

#include <memory>
#include <vector>

#include "reading/analysis/consumer.h"
#include "reading/trace/clipper.h"
#include "reading/trace/thread_reader.h"

namespace strait::analysis {

class StepSearch;

// What the passes over all processes share.
struct PassPlan {
  trace::Window window;
  bool with_findings = false;
  StepSearch* steps = nullptr;
};

// It must stay where it was made.
class ProcessPass {
 public:
  ProcessPass(const trace::Recording& recording, const trace::Process& process, const PassPlan& plan);

  // Either of these reads the process by itself. The second decodes no call.
  void read(Progress* progress);
  void verify();

  // Or else one who reads the process anyway adds every call, in the order of a ProcessReader, and finishes.
  void add(const trace::Call& call);
  void finish(const trace::ReadState& state);
  // See Consumer.
  [[nodiscard]] size_t entries() const;
  void prefetch() const;

  void merge(Profile& profile, RankProfile& rank, std::vector<Tally>& tallies);

 private:
  // A set of consumers, with a bit for each.
  using Route = uint32_t;

  Route learn_route(const trace::Call& call);
  void add_in_window(Route route, const trace::Call& call);
  template <class Visit>
  void for_each_in(Route route, Visit visit) const;

  Pass pass_;
  Route in_use_ = 0;
  std::unique_ptr<trace::Clipper> clipper_;  // null for the whole run
  bool lacks_totals_ = false;
  std::vector<Route> routes_;  // by Call::point; 0 until it is met, since sum_calls wants everything
  // Those of the profile, then one for each detector, then that of the steps. Many are null.
  std::array<std::unique_ptr<Consumer>, 8 * sizeof(Route)> consumers_;
};

// By index into Recording::processes. Null where a process has not been summed.
using ProcessPasses = std::vector<std::unique_ptr<ProcessPass>>;

// make_profile with the findings' tallies, which reads only the processes that are not summed yet.
Profile complete_profile(const trace::Recording& recording, const PassPlan& plan, ProcessPasses summed,
                         Progress* progress, const parallel::Team& team, std::vector<Tally>& tallies);

}  // namespace strait::analysis
