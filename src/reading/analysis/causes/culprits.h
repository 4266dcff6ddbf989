// Shares the waits for some late ranks among the functions that explain them.
#pragma once

#include <span>
#include <vector>

#include "reading/analysis/causes/search.h"

namespace strait::analysis::causes {

// The part of an account's waits that one function explains.
struct Claim {
  const Account* account;
  int64_t cost_ns;
  int64_t excess_ns;  // of the late rank over each that waits
};

struct Culprit {
  Suspect suspect;
  Source source = kSamples;
  std::vector<Claim> claims;
  std::map<int64_t, int64_t> time_by_rank_ns;  // in the function, over the whole run
  const trace::Frame* waiting_in = nullptr;    // where the rank waits for the threads that run the function
  const trace::Frame* range = nullptr;         // one that has about the same excess as the sampled function

  [[nodiscard]] int64_t cost_ns() const;
};

struct Inquiry {
  const Ledger& ledger;
  std::span<const Account* const> accounts;
  const std::set<std::string>& drivers;  // see Search
  int64_t least_cost_ns;                 // in the accounts, that makes a finding
};

// The costliest first. Together they claim no more than the accounts hold.
std::vector<Culprit> find_culprits(const Inquiry& inquiry);

// Whether samples are dense enough to have shown a function that explained half of these waits.
bool has_enough_samples(std::span<const Account* const> accounts);

}  // namespace strait::analysis::causes
