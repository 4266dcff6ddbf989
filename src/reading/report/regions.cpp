// The program's instrumented functions, and its named ranges.
#include <fmt/core.h>

#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using Row = std::pair<analysis::FunctionKey, analysis::Totals>;

constexpr size_t kMostFunctions = 10;
constexpr size_t kMostRanges = 6;

// Cuts the rows to `most`.
std::string title_for(std::string_view what, std::vector<Row>& rows, size_t most) {
  const size_t count = rows.size();
  rows.resize(std::min(count, most));
  return section_title(count > most ? fmt::format("{} (the longest of {})", what, format_count(count))
                                    : what);
}

std::string render_functions(const Subject& subject, std::vector<Row> rows, size_t most) {
  if (rows.empty()) return "";
  std::map<trace::StringId, int64_t> self_ns;
  for (const analysis::RankProfile& rank : subject.profile.ranks) {
    for (const auto& [name, time_ns] : rank.self_ns) self_ns[name] += time_ns;
  }
  std::ranges::stable_sort(rows, std::greater(), [&](const Row& row) { return self_ns[row.first.name]; });
  const std::string title = title_for("Functions, by their self time", rows, most);
  Table table(">>><");
  table.add({"self", "with calls"});
  for (const auto& [key, totals] : rows) {
    table.add({format_duration(self_ns[key.name]), format_duration(totals.time_ns),
               format_count(totals.count, "call"),
               shortened(subject.recording.strings[key.name], kLongestName)});
  }
  return title + table.render();
}

std::string render_ranges(const Subject& subject, std::vector<Row> rows, size_t most) {
  if (rows.empty()) return "";
  const std::string title = title_for("Named ranges", rows, most);
  Table table(">><");
  for (const auto& [key, totals] : rows) {
    table.add({format_duration(totals.time_ns), format_count(totals.count, "time"),
               shortened(subject.recording.strings[key.name], kLongestName)});
  }
  return title + table.render();
}

}  // namespace

std::string render_regions(const Subject& subject, Length length) {
  const trace::StringId function_layer = subject.recording.layer_of(format::Operation::kFunction);
  std::vector<Row> functions;
  std::vector<Row> ranges;
  for (const Row& row : costliest_first(functions_of(subject.profile, analysis::FunctionKind::kRegion))) {
    (row.first.layer == function_layer ? functions : ranges).push_back(row);
  }
  return render_functions(subject, std::move(functions), length.rows_or(kMostFunctions)) +
         render_ranges(subject, std::move(ranges), length.rows_or(kMostRanges));
}

}  // namespace strait::report
