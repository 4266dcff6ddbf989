#include "reading/report/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json.h"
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

auto json_of(const RunTotals& run) {
  return json::object([&run](json::Writer& out) {
    out.members({{"folder", run.folder},
                 {"ranks", run.ranks},
                 {"complete", run.problems.empty()},
                 {"run_ns", run.run_ns},
                 {"outside_ns", run.outside_ns},
                 {"no_core_ns", run.no_core_ns}});
  });
}

auto json_of(const Totals& t) {
  return json::object([&t](json::Writer& out) {
    out.members({{"count", t.count},
                 {"time_ns", t.time_ns},
                 {"bytes_sent", t.bytes_sent},
                 {"bytes_received", t.bytes_received}});
  });
}

void write_function(json::Writer& out, const FunctionChange& f) {
  constexpr std::array kKinds{"call", "range", "gpu"};
  out.item({{"layer", f.key.layer},
            {"name", f.key.name},
            {"kind", kKinds.at(static_cast<size_t>(f.key.kind))},
            {"before", json_of(f.before)},
            {"after", json_of(f.after)},
            {"change_ns", f.time().growth_ns()},
            {"change_pct", f.time().growth_pct()}});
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
  const auto& [before, after, functions, judgement] = comparison;
  const Change whole{before.run_ns, after.run_ns};
  const auto threshold = json::object([&](json::Writer& out) {
    out.members({{"function", judgement->function},
                 {"threshold_pct", judgement->threshold_pct},
                 {"change_ns", judgement->change.growth_ns()},
                 {"change_pct", judgement->change.growth_pct()},
                 {"regressed", judgement->regressed()}});
  });
  const auto document = json::object([&](json::Writer& out) {
    out.members({{"before", json_of(before)}});
    out.member_lines({{"after", json_of(after)},
                      {"change_ns", whole.growth_ns()},
                      {"change_pct", whole.growth_pct()},
                      {"threshold", json::value_or_null(judgement.has_value(), threshold)},
                      {"functions", json::lines(functions, write_function)}});
  });
  return json::text(document) + '\n';
}

}  // namespace strait::report
