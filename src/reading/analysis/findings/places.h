// Gathers the tallies of all ranks by their place in the program, and decides whom a finding names.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/findings/findings.h"

namespace strait::analysis {

// Tallies with what each of them costs.
class Place {
 public:
  struct Row {
    const Tally* tally;
    int64_t cost_ns;
  };

  void add(const Tally& tally, int64_t cost_ns);

  // With its rank, cost and site, or nothing when no rank loses enough here.
  [[nodiscard]] std::optional<Finding> finding(const Evidence& evidence, const char* id) const;
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const Tally& sum() const { return sum_; }
  // The costliest row of the costliest rank.
  [[nodiscard]] const Tally& worst() const;
  // "Rank 3", "Rank 3, like 2 other ranks," or "Every rank": the subject of a sentence.
  [[nodiscard]] std::string who(const Finding& finding) const;
  // The evidence of how much of its run the costliest rank loses.
  [[nodiscard]] std::string share() const;

 private:
  [[nodiscard]] std::pair<int64_t, int64_t> costliest_rank() const;
  [[nodiscard]] size_t ranks_alike() const;

  std::vector<Row> rows_;
  Tally sum_{};
  std::map<int64_t, int64_t> costs_ns_;  // by rank
};

class Places {
 public:
  void add(const Tally& tally, int64_t cost_ns) { places_[{tally.function, tally.site}].add(tally, cost_ns); }

  // `describe(place, finding)` writes the words of each place that costs enough.
  template <class Describe>
  std::vector<Finding> explain(const Evidence& evidence, const char* id, Describe describe) const {
    std::vector<Finding> found;
    for (const auto& [key, place] : places_) {
      if (std::optional<Finding> finding = place.finding(evidence, id)) {
        describe(place, found.emplace_back(std::move(*finding)));
      }
    }
    return found;
  }

 private:
  std::map<std::pair<trace::StringId, uint32_t>, Place> places_;
};

// "MPI_Send at halo.c:88 (exchange)"
std::string call_at(const Evidence& evidence, const Tally& tally);

inline int64_t excess(int64_t amount, int64_t over) { return std::max<int64_t>(amount - over, 0); }

// A rank may have thousands of peers, or of regions. The lesser tallies of each kind keep only their place.
void fold_the_lesser(std::vector<Tally>& tallies);

}  // namespace strait::analysis
