// The places in the user's code at which ranks were observed, as one tree for the whole recording.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "reading/analysis/causes/manner.h"

namespace strait::analysis::causes {

using SpotId = uint32_t;
inline constexpr SpotId kNoSpot = 0;

// A line of one of the user's functions, under a chain of callers. An observation is at a leaf, which repeats
// its parent's line and adds what was done there.
struct Spot {
  SpotId parent = kNoSpot;
  uint32_t function = 0;  // numbers the functions densely
  const trace::Frame* frame = nullptr;
  Conduct conduct;
};

class Spots {
 public:
  Spots(const trace::Recording& recording, std::span<const trace::Location> locations)
      : recording_(recording), locations_(locations) {}

  // kNoSpot for a sample that has none of the user's code, or is inside a call to other ranks.
  SpotId of_sample(uint32_t stack, bool is_asleep);
  // `outer` is from this function too, or kNoSpot.
  SpotId of_range(SpotId outer, uint32_t function);

  const Spot& operator[](SpotId id) const { return spots_[id]; }
  // Outermost first, without the leaf.
  [[nodiscard]] std::vector<const Spot*> path_to(SpotId leaf) const;
  // Whether two leaves are in one function, under the same callers.
  [[nodiscard]] bool are_alike(SpotId a, SpotId b) const;

 private:
  SpotId add_sample(uint32_t stack, bool is_asleep);
  [[nodiscard]] bool is_in_traced_call(uint32_t stack, const trace::Frame& users) const;
  SpotId child_of(SpotId parent, const trace::Frame& frame, Conduct conduct, bool is_leaf);

  const trace::Recording& recording_;
  std::span<const trace::Location> locations_;
  std::vector<Spot> spots_{{}};
  std::vector<SpotId> by_stack_;  // two for each stack, and one more than the id; 0 until it is met
  std::map<std::tuple<SpotId, uint32_t, int, bool, Manner, std::string_view>, SpotId> children_;
  std::map<std::pair<std::string_view, std::string_view>, uint32_t> functions_;  // by name and module
  std::map<uint32_t, trace::Frame> ranges_;                                      // by Function::index
};

}  // namespace strait::analysis::causes
