// Finds the functions in which late ranks spend more time than those that wait for them.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "reading/analysis/causes/ledger.h"

namespace strait::analysis::causes {

// The times are excesses, as in Sums.
struct Suspect {
  struct Part {
    const trace::Frame* frame = nullptr;
    int64_t excess_ns = 0;
  };

  uint32_t function = 0;                 // as in Spot
  const trace::Frame* frame = nullptr;   // at the line with the largest excess
  const trace::Frame* caller = nullptr;  // the nearest that has a name, of a function that has none
  bool is_rest = false;                  // it calls an earlier suspect, whose time is left out
  Manner manner = Manner::kComputing;
  Sums sums;
  std::set<SpotId> spots;
  std::set<std::string> callers;  // with the function itself
  // The largest first: the user's functions that it calls, and libraries' functions at any depth.
  std::vector<Part> parts;
  std::vector<Part> callees;
};

struct Search {
  const Spots& spots;
  const std::map<SpotId, Sums>& sums;
  // The functions from which the late calls are made. They hold the excess whatever causes it.
  const std::set<std::string>& drivers;
  int64_t least_ns;  // a smaller excess is of no interest
};

// No spot belongs to two of them.
std::vector<Suspect> find_suspects(const Search& search);

// Whether the excess is more than this many times its standard error.
bool is_significant(const Sums& sums, double errors);

}  // namespace strait::analysis::causes
