// Gathers the habits of all ranks by their place in the program, and decides whom a finding names.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/habits/habits.h"

namespace strait::analysis {

// Habits with what each of them costs.
class Place {
 public:
  struct Row {
    const Habit* habit;
    int64_t cost_ns;
  };

  void add(const Habit& habit, int64_t cost_ns);

  // With its rank, cost and site, or nothing when no rank loses enough here.
  [[nodiscard]] std::optional<Finding> finding(const Evidence& evidence, const char* id) const;
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const Habit& sum() const { return sum_; }
  // The costliest row of the costliest rank.
  [[nodiscard]] const Habit& worst() const;
  // "Rank 3", "Rank 3, like 2 other ranks," or "Every rank": the subject of a sentence.
  [[nodiscard]] std::string who(const Finding& finding) const;
  // The evidence of how much of its run the costliest rank loses.
  [[nodiscard]] std::string share() const;

 private:
  [[nodiscard]] std::pair<int64_t, int64_t> costliest_rank() const;
  [[nodiscard]] size_t ranks_alike() const;

  std::vector<Row> rows_;
  Habit sum_{};
  std::map<int64_t, int64_t> costs_ns_;  // by rank
};

class Places {
 public:
  void add(const Habit& habit, int64_t cost_ns) { places_[{habit.function, habit.site}].add(habit, cost_ns); }

  // `describe(place, finding)` writes the words of each place that costs enough.
  template <class Describe>
  void explain(const Evidence& evidence, const char* id, std::vector<Finding>& found,
               Describe describe) const {
    for (const auto& [key, place] : places_) {
      if (std::optional<Finding> finding = place.finding(evidence, id)) {
        describe(place, found.emplace_back(std::move(*finding)));
      }
    }
  }

 private:
  std::map<std::pair<trace::StringId, uint32_t>, Place> places_;
};

// The few largest, in order.
template <class Key>
std::vector<std::pair<Key, int64_t>> largest(const std::map<Key, int64_t>& amounts) {
  constexpr size_t kMost = 3;
  std::vector<std::pair<Key, int64_t>> sorted(amounts.begin(), amounts.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  sorted.resize(std::min(sorted.size(), kMost));
  return sorted;
}

// "MPI_Send at halo.c:88 (exchange)"
std::string call_at(const Evidence& evidence, const Habit& habit);
// `amount` times part / whole, or 0 for an empty whole.
int64_t scaled(int64_t amount, int64_t part, int64_t whole);
// Whether a cost is worth a change, out of this much time.
bool is_notable(int64_t cost_ns, int64_t total_ns);

}  // namespace strait::analysis
