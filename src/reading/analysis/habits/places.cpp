#include "reading/analysis/habits/places.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"

namespace strait::analysis {
namespace {

constexpr int64_t kLeastPercent = 3;
constexpr int64_t kLeastCostNs = 5'000'000;

}  // namespace

void Place::add(const Habit& habit, int64_t cost_ns) {
  if (cost_ns <= 0) return;
  rows_.push_back({&habit, cost_ns});
  sum_ += habit;
  costs_ns_[habit.rank] += cost_ns;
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

const Habit& Place::worst() const {
  const int64_t rank = costliest_rank().first;
  const auto order = [&](const Row& row) {
    return std::tuple(row.habit->rank == rank, row.cost_ns, -row.habit->peer);
  };
  return *std::max_element(rows_.begin(), rows_.end(), [&](const Row& a, const Row& b) {
            return order(a) < order(b);
          })->habit;
}

std::optional<Finding> Place::finding(const Evidence& evidence, const char* id) const {
  if (rows_.empty()) return {};
  const auto [rank, most_ns] = costliest_rank();
  const Habit& habit = worst();
  if (!is_notable(most_ns, habit.run_ns)) return {};
  const bool all_alike = ranks_alike() > 1 && ranks_alike() == evidence.profile.ranks.size();
  Finding finding{.id = id, .rank = all_alike ? -1 : rank};
  finding.function = evidence.recording.strings[habit.function];
  finding.site = habit.site;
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

std::string call_at(const Evidence& evidence, const Habit& habit) {
  const std::string& name = evidence.recording.strings[habit.function];
  return habit.site != 0 ? name + " at " + evidence.locations[habit.site].label : name;
}

int64_t scaled(int64_t amount, int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<int64_t>(__int128_t{amount} * part / whole) : 0;
}

bool is_notable(int64_t cost_ns, int64_t total_ns) {
  return cost_ns >= std::max(kLeastCostNs, scaled(total_ns, kLeastPercent, 100));
}

}  // namespace strait::analysis
