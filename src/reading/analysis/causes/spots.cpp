#include "reading/analysis/causes/spots.h"

#include <algorithm>

#include "reading/trace/contexts.h"
#include "reading/trace/names.h"

namespace strait::analysis::causes {

using trace::Frame;
using trace::Owner;

SpotId Spots::child_of(SpotId parent, const Frame& frame, Conduct conduct, bool is_leaf) {
  const uint32_t function =
      functions_.try_emplace({frame.function, frame.module}, functions_.size()).first->second;
  const std::string_view callee = conduct.callee != nullptr ? conduct.callee->function : std::string_view();
  const auto [entry, is_new] =
      children_.try_emplace({parent, function, frame.line, is_leaf, conduct.manner, callee}, spots_.size());
  if (is_new) spots_.push_back({parent, function, &frame, conduct});
  return entry->second;
}

// A wrapper of Strait's then lies between the user's frame and the innermost.
bool Spots::is_in_traced_call(uint32_t stack, const Frame& users) const {
  for (; stack != 0; stack = recording_.stacks[stack].caller) {
    for (const Frame& frame : locations_[recording_.stacks[stack].site].frames) {
      if (&frame == &users) return false;
      if (frame.function == trace::kOwnCode) return true;
    }
  }
  return false;
}

SpotId Spots::add_sample(uint32_t stack, bool is_asleep) {
  const std::vector<const Frame*> frames = trace::frames_of(recording_, locations_, stack);
  const size_t at = trace::find_users_frame(frames);
  const Frame& users = *frames[at];
  if (users.owner != Owner::kUser && users.owner != Owner::kLibrary) return kNoSpot;
  const auto below = std::span(frames).subspan(at + 1);
  // A loader calls the user's code back.
  const Conduct whole = judge_conduct(frames, false);
  const Conduct conduct = whole.manner == Manner::kDataLoading ? whole : judge_conduct(below, is_asleep);
  // A network's plug-in is in no list of libraries, and may pass for the user's code.
  if ((is_in_traced_call(stack, users) || is_communicating(frames)) && conduct.manner != Manner::kCompiling &&
      !is_at_file(below)) {
    return kNoSpot;
  }
  SpotId spot = kNoSpot;
  for (const Frame* frame : std::span(frames).first(at + 1)) {
    if (frame->owner == users.owner) spot = child_of(spot, *frame, {}, false);
  }
  return child_of(spot, users, conduct, true);
}

SpotId Spots::of_sample(uint32_t stack, bool is_asleep) {
  by_stack_.resize(2 * recording_.stacks.size());
  SpotId& known = by_stack_[2 * size_t{stack} + (is_asleep ? 1 : 0)];
  if (known == 0) known = add_sample(stack, is_asleep) + 1;
  return known - 1;
}

SpotId Spots::of_range(SpotId outer, uint32_t function) {
  std::string name = recording_.strings[recording_.functions[function].name];
  if (recording_.functions[function].is(format::Operation::kFunction)) name = trace::short_name(name, "");
  const Frame& frame =
      ranges_.try_emplace(function, Frame{.function = name, .owner = Owner::kUser}).first->second;
  return child_of(child_of(spots_[outer].parent, frame, {}, false), frame, {Manner::kUnknown}, true);
}

std::vector<const Spot*> Spots::path_to(SpotId leaf) const {
  std::vector<const Spot*> path;
  for (SpotId id = spots_[leaf].parent; id != kNoSpot; id = spots_[id].parent) path.push_back(&spots_[id]);
  std::ranges::reverse(path);
  return path;
}

bool Spots::are_alike(SpotId a, SpotId b) const {
  const Spot& first = spots_[spots_[a].parent];
  const Spot& second = spots_[spots_[b].parent];
  return first.function == second.function && first.parent == second.parent;
}

}  // namespace strait::analysis::causes
