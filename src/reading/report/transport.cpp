#include <fmt/core.h>

#include <tuple>

#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using analysis::Totals;
using analysis::TransportKey;
using Row = std::pair<TransportKey, Totals>;

constexpr size_t kMostRows = 16;

// Over all ranks. The rows of a caller stay together, and those that moved the most come first.
std::vector<Row> rows_of(const analysis::Profile& profile) {
  analysis::Transport all;
  for (const analysis::RankProfile& rank : profile.ranks) {
    for (const auto& [key, sums] : rank.transport) all[key] += sums;
  }
  const auto bytes = [](const Totals& sums) { return sums.bytes_sent + sums.bytes_received; };
  std::map<trace::StringId, uint64_t> caller_bytes;
  for (const auto& [key, sums] : all) caller_bytes[key.caller] += bytes(sums);
  const auto order = [&](const Row& row) {
    return std::tuple(caller_bytes[row.first.caller], row.first.caller, bytes(row.second), row.second.count);
  };
  std::vector<Row> rows(all.begin(), all.end());
  std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return order(a) > order(b); });
  return rows;
}

}  // namespace

std::string render_transport(const Subject& subject) {
  const std::vector<Row> rows = rows_of(subject.profile);
  if (std::ranges::all_of(rows, [](const Row& row) { return row.first.caller == trace::kEmptyWord; })) {
    return "";
  }
  std::map<trace::StringId, uint64_t> calls;
  // Beyond the size cap the callers are still counted, but not what they became.
  const bool is_whole = subject.profile.totalled == 0;
  for (const auto& [key, totals] : functions_of(subject.profile, analysis::FunctionKind::kCall)) {
    if (is_whole) calls[key.name] += totals.count;
  }
  Table table("<<>");
  table.add({"", "", "calls", "per call", "time", "sent", "received"});
  const auto add_row = [&](const std::string& caller, const std::string& operation, uint64_t caller_calls,
                           const Totals& sums) {
    const std::string each =
        caller_calls != 0
            ? fmt::format("{:.2f}", static_cast<double>(sums.count) / static_cast<double>(caller_calls))
            : "";
    table.add({caller, operation, format_count(sums.count), each, format_duration(sums.time_ns),
               bytes_or_blank(sums.bytes_sent), bytes_or_blank(sums.bytes_received)});
  };
  const std::vector<std::string>& names = subject.recording.strings;
  add_rows_and_rest(
      rows, kMostRows,
      [&](const TransportKey& key, const Totals& sums) {
        add_row(key.caller != trace::kEmptyWord ? names[key.caller] : "no traced call", names[key.operation],
                calls[key.caller], sums);
      },
      [&](size_t count, const Totals& sums) { add_row(fmt::format("{} others", count), "", 0, sums); });
  return section_title(is_whole ? "What the calls became in UCX (its time is part of theirs)"
                                : "What the calls became in UCX, until the size cap was reached") +
         table.render();
}

void list_transport(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank) {
  const auto name = [&](trace::StringId id) {
    return json::value_or_null(id != trace::kEmptyWord, subject.recording.strings[id]);
  };
  for (const auto& [key, sums] : rank.transport) {
    out.item({{"rank", rank.rank},
              {"caller", name(key.caller)},
              {"name", name(key.operation)},
              {"count", sums.count},
              {"time_ns", sums.time_ns},
              {"bytes_sent", sums.bytes_sent},
              {"bytes_received", sums.bytes_received}});
  }
}

}  // namespace strait::report
