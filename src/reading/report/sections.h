// The parts of the report that only some programs have, one file each.
//
// A render function returns whole sections of the terminal view, or nothing if it has nothing to show. A list
// function writes one rank's items of a list in the JSON view.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "reading/report/report.h"
#include "reading/report/text.h"

namespace strait::report {

// `traced` is what the report calls the recorded calls: their standard, such as "MPI", or "traced calls".
std::string render_whereabouts(const Subject& subject, std::string_view traced);

// The members of a frame's object, and the items of a site's context, innermost first.
void write_frame(json::Writer& out, const trace::Frame& frame);
void list_context(json::Writer& out, const Subject& subject, uint32_t site);

std::string render_traffic(const Subject& subject);

std::string render_gpus(const Subject& subject);
std::string render_kernels(const Subject& subject);
void list_gpus(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);
void list_counters(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);

std::string render_collectives(const Subject& subject);
void list_collectives(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);
void list_collective_volumes(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);

std::string render_storage(const Subject& subject);
void list_storage(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);

std::string render_transport(const Subject& subject);
void list_transport(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);

// Instrumented functions, and named ranges.
std::string render_regions(const Subject& subject, Length length);

std::string render_samples(const Subject& subject, Length length);
void list_samples(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);
void list_libraries(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);

// What the sections of the terminal view and of the page share.
std::string section_title(std::string_view title);
std::string site_label(const Subject& subject, uint32_t site);
std::string percent(int64_t part, int64_t whole);
std::string bytes_or_blank(uint64_t bytes);
std::string rate_or_dash(std::optional<double> bytes_per_s);
// The line under a list that has been cut, or nothing.
std::string and_more(size_t count, size_t shown);
int64_t time_of_all_ranks_ns(const Subject& subject);

// Of more than `most` rows, keeps those with the least and the most `amount`. Returns whether any was
// dropped.
template <class Row, class Amount>
bool keep_extremes(std::vector<Row>& rows, size_t most, Amount amount) {
  if (rows.size() <= most) return false;
  std::ranges::stable_sort(rows, {}, amount);
  rows.erase(rows.begin() + most / 2, rows.end() - most / 2);
  return true;
}

template <class Key>
std::vector<std::pair<Key, analysis::Totals>> costliest_first(const std::map<Key, analysis::Totals>& totals) {
  std::vector<std::pair<Key, analysis::Totals>> sorted(totals.begin(), totals.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second.time_ns > b.second.time_ns; });
  return sorted;
}

// Calls add_row(key, sums) for the first `most` rows, and add_rest(count, sums) for the others together. A
// single other is shown as itself.
template <class Key, class Sums, class AddRow, class AddRest>
void add_rows_and_rest(const std::vector<std::pair<Key, Sums>>& rows, size_t most, AddRow add_row,
                       AddRest add_rest) {
  const size_t shown = rows.size() > most + 1 ? most : rows.size();
  for (size_t i = 0; i < shown; ++i) add_row(rows[i].first, rows[i].second);
  Sums rest;
  for (size_t i = shown; i < rows.size(); ++i) rest += rows[i].second;
  if (shown < rows.size()) add_rest(rows.size() - shown, rest);
}

// Over all ranks.
std::map<analysis::FunctionKey, analysis::Totals> functions_of(const analysis::Profile& profile,
                                                               analysis::FunctionKind kind);

}  // namespace strait::report
