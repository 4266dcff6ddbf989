#include "reading/analysis/findings/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/units.h"
#include "reading/analysis/waits/late_gpus.h"
#include "reading/analysis/waits/late_ranks.h"

namespace strait::analysis {
namespace {

// Code that makes a rank late also leaves its GPU idle. That is one thing to change, and so one finding.
bool fold_into_lateness(const Finding& idle, std::vector<Finding>& findings) {
  if (!idle.cause || idle.cause->frame.function.empty() || idle.rank < 0) return false;
  const auto late = std::ranges::find_if(findings, [&](const Finding& other) {
    const std::optional<Cause>& cause = other.cause;
    return other.rank == idle.rank && cause && !cause->time_by_rank_ns.empty() &&
           cause->frame.function == idle.cause->frame.function &&
           cause->frame.file == idle.cause->frame.file && cause->excess_ns > idle.cause->excess_ns / 2;
  });
  if (late == findings.end()) return false;
  late->evidence.push_back(
      fmt::format("That also leaves its own GPU idle for {}.", format_duration(idle.cost_ns)));
  if (late->cause->kind == Cause::Kind::kHostCode && idle.cause->kind != Cause::Kind::kHostCode) {
    late->cause->kind = idle.cause->kind;
    late->advice = idle.advice;
  }
  return true;
}

}  // namespace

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
  std::vector<Finding> idle;
  for (uint32_t i = 0; i < kDetectors.size(); ++i) {
    const auto own = std::ranges::equal_range(tallies, first_with_consumer_of(i), {}, &Tally::detector);
    std::ranges::move(kDetectors[i]->explain(evidence, {own, blame, total_ns}),
                      std::back_inserter(kDetectors[i] == &kGpuIdle ? idle : findings));
  }
  for (Finding& finding : idle) {
    if (!fold_into_lateness(finding, findings)) findings.push_back(std::move(finding));
  }
  std::sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::tie(b.cost_ns, a.id, a.rank, a.summary) < std::tie(a.cost_ns, b.id, b.rank, b.summary);
  });
  return findings;
}

}  // namespace strait::analysis
