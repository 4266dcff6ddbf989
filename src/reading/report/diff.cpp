#include "reading/report/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using analysis::Change;
using analysis::FunctionChange;
using analysis::RunTotals;
using analysis::Totals;

constexpr size_t kMostRows = 10;
constexpr int64_t kSmallestShare = 1000;  // of the run's time

std::string signed_duration(int64_t growth_ns) {
  return (growth_ns < 0 ? "-" : "+") + format_duration(std::abs(growth_ns));
}

std::string signed_percent(const Change& change) {
  const std::optional<double> pct = change.growth_pct();
  return pct ? fmt::format("{:+.1f}%", *pct) : "new";
}

std::string from_to(const std::string& before, const std::string& after) {
  return before == after ? before : before + " -> " + after;
}

std::vector<std::string> row_of(const FunctionChange& change) {
  const auto bytes = [](const Totals& t) { return t.bytes_sent + t.bytes_received; };
  const bool has_calls = change.before.count + change.after.count != 0;
  const bool has_bytes = bytes(change.before) + bytes(change.after) != 0;
  std::string name = shortened(change.key.name, kLongestName);
  if (change.key.kind == analysis::FunctionKind::kGpuWork) name = kernel_label(change.key.name) + " (GPU)";
  if (change.key.kind == analysis::FunctionKind::kRegion) name += " (range)";
  return {signed_duration(change.time().growth_ns()),
          has_calls && change.after.count == 0 ? "gone" : signed_percent(change.time()),
          format_duration(change.before.time_ns),
          format_duration(change.after.time_ns),
          has_calls ? from_to(format_count(change.before.count), format_count(change.after.count)) : "",
          has_bytes ? from_to(format_bytes(bytes(change.before)), format_bytes(bytes(change.after))) : "",
          name};
}

// `sign` is 1 for what grew, and -1 for what shrank.
std::string render_side(std::vector<FunctionChange> changes, int sign, int64_t least_ns) {
  const auto size = [&](const FunctionChange& change) { return sign * change.time().growth_ns(); };
  std::erase_if(changes, [&](const FunctionChange& change) { return size(change) <= least_ns; });
  if (changes.empty()) return "";
  std::ranges::stable_sort(changes, std::greater(), size);
  Table table(">>>>>><");
  table.add({"change", "", "before", "after", "calls", "bytes"});
  for (size_t i = 0; i < std::min(changes.size(), kMostRows); ++i) table.add(row_of(changes[i]));
  return section_title(fmt::format("{} (mean time of a rank)", sign > 0 ? "Slower" : "Faster")) +
         table.render() + and_more(changes.size(), kMostRows);
}

std::string json_of(const RunTotals& run) {
  return fmt::format(R"({{"folder": {}, "ranks": {}, "complete": {}, "run_ns": {}, "outside_ns": {}, )"
                     R"("no_core_ns": {}}})",
                     json_string(run.folder), run.ranks, run.problems.empty(), run.run_ns, run.outside_ns,
                     run.no_core_ns);
}

std::string json_of(const Totals& t) {
  return fmt::format(R"({{"count": {}, "time_ns": {}, "bytes_sent": {}, "bytes_received": {}}})", t.count,
                     t.time_ns, t.bytes_sent, t.bytes_received);
}

std::string json_of(const Change& change) {
  const std::optional<double> pct = change.growth_pct();
  return fmt::format(R"("change_ns": {}, "change_pct": {})", change.growth_ns(),
                     pct ? fmt::format("{}", *pct) : "null");
}

}  // namespace

std::string render_diff_text(const Comparison& comparison) {
  const auto& [before, after, functions, judgement] = comparison;
  Table runs("<>><");
  for (const auto& [label, run] : {std::pair{"before", &before}, {"after", &after}}) {
    runs.add({label, format_duration(run->run_ns), format_count(run->ranks, "rank"),
              run->folder + (run->problems.empty() ? "" : " (incomplete)")});
  }
  const Change whole{before.run_ns, after.run_ns};
  std::string text = fmt::format("Run time: {} ({})\n{}", signed_duration(whole.growth_ns()),
                                 signed_percent(whole), runs.render());
  std::vector<FunctionChange> changes = functions;
  changes.push_back({{"outside traced calls", "", analysis::FunctionKind::kCall},
                     {.time_ns = before.outside_ns},
                     {.time_ns = after.outside_ns}});
  const int64_t least_ns = std::min(before.run_ns, after.run_ns) / kSmallestShare;
  const std::string sides = render_side(changes, 1, least_ns) + render_side(changes, -1, least_ns);
  text += sides.empty() ? "\nNothing changed by more than 0.1% of the run's time.\n" : sides;
  if (!judgement) return text;
  return text + fmt::format("\n{}: {} is {}, and the threshold is {:g}%.\n",
                            judgement->regressed() ? "Regression" : "No regression",
                            printable(judgement->function.value_or("the run's time")),
                            signed_percent(judgement->change), judgement->threshold_pct);
}

std::string render_diff_json(const Comparison& comparison) {
  constexpr std::array kKinds{"call", "range", "gpu"};
  const auto& [before, after, functions, judgement] = comparison;
  std::vector<std::string> items;
  items.reserve(functions.size());
  for (const FunctionChange& f : functions) {
    items.push_back(fmt::format(R"({{"layer": {}, "name": {}, "kind": "{}", "before": {}, "after": {}, {}}})",
                                json_string(f.key.layer), json_string(f.key.name),
                                kKinds.at(static_cast<size_t>(f.key.kind)), json_of(f.before),
                                json_of(f.after), json_of(f.time())));
  }
  const std::string threshold =
      judgement ? fmt::format(R"({{"function": {}, "threshold_pct": {}, {}, "regressed": {}}})",
                              judgement->function ? json_string(*judgement->function) : "null",
                              judgement->threshold_pct, json_of(judgement->change), judgement->regressed())
                : "null";
  return fmt::format(
      "{{\"before\": {},\n \"after\": {},\n {},\n \"threshold\": {},\n \"functions\": [\n  {}]}}\n",
      json_of(before), json_of(after), json_of(Change{before.run_ns, after.run_ns}), threshold,
      join(items, ",\n  "));
}

}  // namespace strait::report
