#include "reading/analysis/findings/findings.h"

#include <algorithm>
#include <tuple>

#include "reading/analysis/waits/late_gpus.h"
#include "reading/analysis/waits/late_ranks.h"

namespace strait::analysis {

const Detector kLateRanks{nullptr, [](const Evidence& evidence, const Clues& clues) {
                            std::vector<Finding> found =
                                waits::explain_waits(evidence, clues.blame, clues.total_ns);
                            waits::explain_late_gpus(evidence, clues.blame, found);
                            return found;
                          }};

uint32_t first_with_consumer_of(uint32_t detector) {
  uint32_t first = 0;
  while (kDetectors[first]->make_consumer != kDetectors[detector]->make_consumer) ++first;
  return first;
}

std::vector<Finding> explain_all(const Evidence& evidence, std::vector<Tally> tallies,
                                 const waits::Blame& blame, int64_t total_ns) {
  std::ranges::stable_sort(tallies, {}, &Tally::detector);
  std::vector<Finding> findings;
  for (uint32_t i = 0; i < kDetectors.size(); ++i) {
    const auto own = std::ranges::equal_range(tallies, first_with_consumer_of(i), {}, &Tally::detector);
    std::ranges::move(kDetectors[i]->explain(evidence, {own, blame, total_ns}), std::back_inserter(findings));
  }
  std::sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::tie(b.cost_ns, a.id, a.rank, a.summary) < std::tie(a.cost_ns, b.id, b.rank, b.summary);
  });
  return findings;
}

}  // namespace strait::analysis
