// This folder turns a recording into answers. Each process's events are decoded once, and handed to the
// consumers that asked for them.
//
// To add a figure to the profile, give RankProfile a member for it, write one file with a Consumer that fills
// it in, and add that to the list at the end of this file. findings/findings.h says how to add a finding.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "reading/analysis/profile.h"
#include "reading/analysis/tally.h"

namespace strait::analysis {

// What the consumers of one process share.
struct Pass {
  const trace::Recording& recording;
  const trace::Process& process;
  trace::Window window;  // the calls have been cut down to it
  // A finding has taken the time of the call that is being added, so a later one must not charge it again.
  bool call_is_charged = false;
  // When the launch of the GPU's work that is being added returned, if it has.
  int64_t launched_ns = INT64_MAX;
  int64_t run_ns = 0;  // see Tally::run_ns; known once all have finished
};

// What is known once the last call has been added.
struct Ending {
  uint64_t damaged_chunks = 0;
  int64_t gap_ns = INT64_MAX;                  // see ReadState::gap_ns
  std::span<const format::TotalsCell> totals;  // of the calls past a size cap
};

struct Results {
  Profile& profile;
  RankProfile& rank;
  std::vector<Tally>& tallies;  // empty at first, for this consumer's alone
};

class Consumer {
 public:
  explicit Consumer(Pass& pass) : pass_(pass), process_(pass.process) {}
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  virtual ~Consumer() = default;

  // Whether it takes the calls or the spans of this function. Notes come with their calls.
  [[nodiscard]] virtual bool wants(const trace::Function& function) const = 0;
  // The calls of all threads come in the order in which they end. A span may come long after its time.
  virtual void add(const trace::Call& call) = 0;
  // Processes finish side by side, and are kept until they merge, so this frees what only reading needs.
  virtual void finish(const Ending& /*ending*/) {}
  // One process at a time, in no order.
  virtual void merge(const Results& results) = 0;

  // The last two serve a reader that has thousands of ranks open. This is the memory that it holds beyond its
  // results, in entries of about 100 bytes.
  [[nodiscard]] virtual size_t entries() const { return 0; }
  virtual void prefetch() const {}

 protected:
  Pass& pass_;
  const trace::Process& process_;
};

// Null when the process has nothing for it.
using MakeConsumer = std::unique_ptr<Consumer>(Pass& pass);

template <class Kind>
std::unique_ptr<Consumer> make_consumer(Pass& pass) {
  return std::make_unique<Kind>(pass);
}

// A named region is the program's own code, so a call inside one is still outermost.
inline bool is_outermost(const trace::Call& call) {
  return call.depth == 0 ||
         std::ranges::all_of(call.ancestors(), [](const trace::Call& a) { return a.function->is_region; });
}

// The consumers that make the profile, in the order in which they merge.
#define STRAIT_PROFILE_CONSUMERS(ROW) \
  ROW(sum_calls)                      \
  ROW(sum_self_times)                 \
  ROW(find_whereabouts)               \
  ROW(find_open_requests)             \
  ROW(sum_gpu_work)                   \
  ROW(sum_launched_work)              \
  ROW(sum_collectives)                \
  ROW(sum_storage)                    \
  ROW(sum_transport)                  \
  ROW(sum_samples)                    \
  ROW(sum_time_without_core)

#define STRAIT_DECLARE(name) MakeConsumer name;
STRAIT_PROFILE_CONSUMERS(STRAIT_DECLARE)
#undef STRAIT_DECLARE

}  // namespace strait::analysis
