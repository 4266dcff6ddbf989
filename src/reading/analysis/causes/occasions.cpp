#include "reading/analysis/causes/occasions.h"

#include <algorithm>

namespace strait::analysis::causes {

Occasions find_occasions(const Evidence& /*evidence*/, std::span<const Claim> claims) {
  if (claims.empty()) return {};
  const Account& worst =
      *std::ranges::max_element(claims, {}, [](const Claim& claim) {
         return scaled(claim.account->worst_cost_ns, claim.cost_ns, claim.account->cost_ns);
       })->account;
  return {Occasion{worst.worst_start_ns, worst.worst_end_ns}};
}

}  // namespace strait::analysis::causes
