#include "kernels/rules/verdict.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "kernels/rules/noise.h"

namespace strait::counters {
namespace {

// The estimates are too rough to tell a smaller saving from none.
constexpr double kLeastSaving = 0.1;
// No repair makes a dispatch take no time.
constexpr double kMostSaving = 0.99;

std::vector<Hit> causes_that_hold(const Signals& signals) {
  std::vector<Hit> hits;
  for (const Cause& cause : causes()) {
    const double value = signals[cause.test.signal];
    const bool passes = cause.test.at_least ? value >= cause.test.threshold : value <= cause.test.threshold;
    if (!passes || !cause.also(signals) || (!hits.empty() && hits.back().cause->id == cause.id)) continue;
    const double saving = std::min(cause.saving(signals), kMostSaving);
    if (cause.kind == Kind::kTiny) return {{&cause, saving}};
    if (cause.kind == Kind::kLimit || saving >= kLeastSaving) hits.push_back({&cause, saving});
  }
  return hits;
}

// Those that no other explains, each with the ones that it does.
std::vector<Hit> root_causes(const Signals& signals) {
  const std::vector<Hit> hits = causes_that_hold(signals);
  std::vector<Hit> roots;
  for (const Hit& hit : hits) {
    const auto explains_it = [&](const Hit& other) {
      return is_listed(other.cause->explains, hit.cause->id);
    };
    if (std::ranges::any_of(hits, explains_it)) continue;
    Hit& root = roots.emplace_back(hit);
    for (const Hit& other : hits) {
      if (is_listed(hit.cause->explains, other.cause->id)) root.merged.push_back(other.cause->id);
    }
  }
  return roots;
}

}  // namespace

Verdict judge(const Signals& signals) {
  Verdict verdict{root_causes(signals)};
  if (!verdict.hits.empty() && verdict.hits.front().cause->kind == Kind::kTiny) return verdict;

  std::map<std::string_view, size_t> votes;
  for (const Hit& hit : verdict.hits) ++votes[hit.cause->id];
  const auto runs = noisy_runs(signals);
  for (const Signals& run : runs) {
    for (const Hit& hit : root_causes(run)) {
      if (hit.cause->kind != Kind::kTiny) ++votes[hit.cause->id];
    }
  }
  const size_t all = runs.size() + 1;
  std::erase_if(verdict.hits, [&](const Hit& hit) { return votes[hit.cause->id] < all; });
  for (const auto& [id, count] : votes) {
    if (count < all) verdict.borderline.push_back(id);
  }
  return verdict;
}

}  // namespace strait::counters
