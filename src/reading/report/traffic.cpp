// Who talked to whom: a matrix for a few ranks, and the busiest pairs of more.
#include <fmt/core.h>

#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using analysis::RankProfile;
using analysis::Traffic;

constexpr int64_t kMostRanks = 8;
constexpr size_t kMostPairs = 10;

Table matrix(const analysis::Profile& profile) {
  const auto size = static_cast<size_t>(profile.world_size);
  std::vector<std::vector<Traffic>> cells(size, std::vector<Traffic>(size));
  for (const Traffic& pair : profile.traffic) {
    if (std::max(pair.from, pair.to) >= profile.world_size) continue;
    cells[pair.from][pair.to].messages += pair.messages;
    cells[pair.from][pair.to].bytes += pair.bytes;
  }
  Table table("<>");
  std::vector<std::string> row{""};
  for (size_t to = 0; to < size; ++to) row.push_back(fmt::format("to {}", to));
  table.add(row);
  for (size_t from = 0; from < size; ++from) {
    row = {fmt::format("from {}", from)};
    // Messages are counted where they are sent.
    const bool recorded =
        std::any_of(profile.ranks.begin(), profile.ranks.end(),
                    [&](const RankProfile& rank) { return rank.rank == static_cast<int64_t>(from); });
    for (const Traffic& cell : cells[from]) {
      row.push_back(cell.messages != 0 ? format_bytes(cell.bytes) : recorded ? "-" : "?");
    }
    if (!recorded) row.emplace_back("(not recorded)");
    table.add(row);
  }
  return table;
}

Table busiest_pairs(const analysis::Profile& profile) {
  std::vector<Traffic> busiest(std::min(profile.traffic.size(), kMostPairs));
  std::partial_sort_copy(profile.traffic.begin(), profile.traffic.end(), busiest.begin(), busiest.end(),
                         [](const Traffic& a, const Traffic& b) {
                           return std::tie(b.bytes, a.from, a.to) < std::tie(a.bytes, b.from, b.to);
                         });
  Table table("<>");
  for (const Traffic& pair : busiest) {
    table.add({fmt::format("rank {} to rank {}", pair.from, pair.to), format_bytes(pair.bytes),
               format_count(pair.messages, "message")});
  }
  return table;
}

}  // namespace

std::string render_traffic(const Subject& subject) {
  const analysis::Profile& profile = subject.profile;
  if (profile.traffic.empty()) return "";
  uint64_t messages = 0;
  uint64_t bytes = 0;
  for (const Traffic& pair : profile.traffic) {
    messages += pair.messages;
    bytes += pair.bytes;
  }
  const bool whole = profile.world_size <= kMostRanks;
  const std::string title =
      fmt::format("Who talked to whom ({} in {}{})", format_bytes(bytes), format_count(messages, "message"),
                  whole ? "" : "; the busiest of " + format_count(profile.traffic.size(), "pair"));
  return section_title(title) + (whole ? matrix(profile) : busiest_pairs(profile)).render();
}

}  // namespace strait::report
