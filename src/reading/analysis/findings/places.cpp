#include "reading/analysis/findings/places.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"

namespace strait::analysis {

void Place::add(const Tally& tally, int64_t cost_ns) {
  if (cost_ns <= 0) return;
  rows_.push_back({&tally, cost_ns});
  sum_ += tally;
  costs_ns_[tally.rank] += cost_ns;
}

std::pair<int64_t, int64_t> Place::costliest_rank() const {
  return *std::max_element(costs_ns_.begin(), costs_ns_.end(),
                           [](const auto& a, const auto& b) { return a.second < b.second; });
}

size_t Place::ranks_alike() const {
  const int64_t most_ns = costliest_rank().second;
  return std::count_if(costs_ns_.begin(), costs_ns_.end(),
                       [&](const auto& rank) { return rank.second >= most_ns / 2; });
}

const Tally& Place::worst() const {
  const int64_t rank = costliest_rank().first;
  const auto order = [&](const Row& row) {
    return std::tuple(row.tally->rank == rank, row.cost_ns, -row.tally->peer);
  };
  return *std::max_element(rows_.begin(), rows_.end(), [&](const Row& a, const Row& b) {
            return order(a) < order(b);
          })->tally;
}

std::optional<Finding> Place::finding(const Evidence& evidence, const char* id) const {
  if (rows_.empty()) return {};
  const auto [rank, most_ns] = costliest_rank();
  const Tally& tally = worst();
  if (!is_notable(most_ns, tally.run_ns)) return {};
  const bool all_alike = ranks_alike() > 1 && ranks_alike() == evidence.profile.ranks.size();
  Finding finding{.id = id, .rank = all_alike ? -1 : rank};
  finding.function = evidence.recording.strings[tally.function];
  finding.site = tally.site;
  for (const auto& [each, cost_ns] : costs_ns_) finding.cost_ns += cost_ns;
  return finding;
}

std::string Place::who(const Finding& finding) const {
  if (finding.rank < 0) return "Every rank";
  if (ranks_alike() == 1) return fmt::format("Rank {}", finding.rank);
  return fmt::format("Rank {}, like {},", finding.rank, format_count(ranks_alike() - 1, "other rank"));
}

std::string Place::share() const {
  const auto [rank, most_ns] = costliest_rank();
  return fmt::format("Rank {} accounts for {} of this, in a run of {}.", rank, format_duration(most_ns),
                     format_duration(worst().run_ns));
}

std::string call_at(const Evidence& evidence, const Tally& tally) {
  const std::string& name = evidence.recording.strings[tally.function];
  return tally.site != 0 ? name + " at " + evidence.locations[tally.site].label : name;
}

void fold_the_lesser(std::vector<Tally>& tallies) {
  constexpr size_t kMostOfAKind = 16;
  std::ranges::sort(tallies, {}, [](const Tally& tally) {
    return std::tuple(tally.kind, -tally.time_ns, tally.peer, tally.site, tally.subject);
  });
  std::vector<Tally> kept;
  std::map<uint8_t, size_t> counts;
  std::map<std::tuple<uint8_t, decltype(Tally::details), trace::StringId, uint32_t>, Tally> folded;
  for (Tally& tally : tallies) {
    if (++counts[tally.kind] <= kMostOfAKind) {
      kept.push_back(tally);
      continue;
    }
    tally.peer = format::kNoPeer;
    tally.subject = trace::kEmptyWord;
    add_to(folded, {tally.kind, tally.details, tally.function, tally.site}, tally);
  }
  for (const auto& [place, tally] : folded) kept.push_back(tally);
  tallies = std::move(kept);
}

}  // namespace strait::analysis
