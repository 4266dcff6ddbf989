// When in the run some waits happened.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "reading/analysis/causes/culprits.h"
#include "reading/analysis/finding.h"

namespace strait::analysis::causes {

struct Occasions {
  std::optional<Occasion> worst;
  std::string when;      // "in 50 of 50 steps"; these two may be empty
  std::string evidence;  // how to see an occasion that stands out
};

Occasions find_occasions(const Evidence& evidence, std::span<const Claim> claims);

}  // namespace strait::analysis::causes
