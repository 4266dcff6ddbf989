// Which ranks are recorded and which may print, decided before MPI starts from what the launcher exports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "settings/settings.h"

namespace strait::settings {

struct RankList {
  std::vector<std::pair<int64_t, int64_t>> ranges;  // inclusive, sorted and disjoint; empty means every rank

  // "0-3,8". Throws Error.
  static RankList parse(std::string_view text);

  [[nodiscard]] bool contains(int64_t rank) const;
  [[nodiscard]] int64_t count(int64_t world_size) const;
  [[nodiscard]] int64_t first() const { return ranges.empty() ? 0 : ranges.front().first; }
  [[nodiscard]] std::string text() const;
};

// The variable's value if it is a non-negative integer.
std::optional<int64_t> rank_in(const std::string& variable);
bool is_under_torchrun();
std::optional<int64_t> detect_rank();
std::optional<int64_t> detect_world_size();

struct RankFilter {
  std::optional<int64_t> rank;  // as the filters see it
  bool custom_rank = false;     // it came from RANK_FILTER_ID
  RankList output;              // both are empty when filtering is off
  RankList logs;
  std::vector<std::string> warnings;

  [[nodiscard]] bool records() const { return output.contains(rank.value_or(0)); }
  [[nodiscard]] bool prints() const { return logs.contains(rank.value_or(0)); }
  // One rank speaks for all in matters that are the same on every rank.
  [[nodiscard]] bool speaks_for_job() const { return rank.value_or(0) == logs.first(); }
};

// A custom variable without a filter is an error as a flag, and otherwise a warning.
void check_rank_filter(Settings& settings);
RankFilter make_rank_filter(const Settings& settings);

}  // namespace strait::settings
