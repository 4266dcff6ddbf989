// Where the ranks of an unfinished job are, with those together that are in one place.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "reading/analysis/profile.h"
#include "reading/trace/symbols.h"

namespace strait::analysis {

struct StackGroup {
  // The first three are those of a traced call, and the others of a sample.
  enum class State : uint8_t { kInside, kPolling, kAfter, kRunning, kAsleep };

  State state;
  const trace::Function* call = nullptr;
  bool is_main_thread = true;
  std::vector<const trace::Frame*> frames;  // of the first of the ranks, outermost first
  std::set<int64_t> ranks;
};

// Each rank is there with its main thread, and with any other that is in a traced call. The smallest group
// comes first, because the rank that is somewhere else is usually why the others wait.
std::vector<StackGroup> group_by_stack(const trace::Recording& recording, const Profile& profile,
                                       std::span<const trace::Location> locations);

// What tells one place from another, outermost first: the user's frames, and the function that each of those
// called in other code. Where a library spins is left out.
std::vector<const trace::Frame*> telling_frames(std::span<const trace::Frame* const> frames);

}  // namespace strait::analysis
