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
using analysis::SampledChange;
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

std::string render_sampled(std::string_view what, std::vector<SampledChange> changes, int64_t least_ns) {
  const auto size = [](const SampledChange& change) { return std::abs(change.self.growth_ns()); };
  std::erase_if(changes, [&](const SampledChange& change) {
    return !change.is_beyond_chance || size(change) <= least_ns;
  });
  if (changes.empty()) return "";
  std::ranges::stable_sort(changes, std::greater(), size);
  Table table(">>>><");
  table.add({"change", "", "before", "after"});
  for (const SampledChange& change : std::span(changes).first(std::min(changes.size(), kMostRows))) {
    table.add({signed_duration(change.self.growth_ns()),
               change.self.after_ns == 0 ? "gone" : signed_percent(change.self),
               format_duration(change.self.before_ns), format_duration(change.self.after_ns),
               shortened(change.name, kLongestName), shortened(change.place, kLongestName)});
  }
  return section_title(fmt::format("{} (mean self time of a rank)", what)) + table.render() +
         and_more(changes.size(), kMostRows);
}

auto json_of(const RunTotals& run) {
  return json::object([&run](json::Writer& out) { write_totals(out, run); });
}

template <bool kIsFunction>
void write_sampled(json::Writer& list, const SampledChange& change) {
  list.item(json::object([&](json::Writer& out) {
    out.members({{"name", change.name},
                 {"before_ns", change.self.before_ns},
                 {"after_ns", change.self.after_ns},
                 {"change_ns", change.self.growth_ns()},
                 {"change_pct", change.self.growth_pct()},
                 {"beyond_chance", change.is_beyond_chance}});
    if (!kIsFunction) return;
    out.members({{"place", change.place},
                 {"before_total_ns", change.total.before_ns},
                 {"after_total_ns", change.total.after_ns}});
  }));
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

std::string label_of(const RunTotals& run) {
  return run.folder + (run.problems.empty() ? "" : " (incomplete)");
}

void write_totals(json::Writer& out, const RunTotals& run) {
  out.members({{"folder", run.folder},
               {"ranks", run.ranks},
               {"complete", run.problems.empty()},
               {"run_ns", run.run_ns},
               {"outside_ns", run.outside_ns},
               {"no_core_ns", run.no_core_ns},
               {"step_ns", run.steps ? std::optional(run.steps->median_ns) : std::nullopt}});
}

std::string render_text(const Comparison& comparison) {
  const auto& [before, after, functions, sampled, libraries, gpu_lines, gpu_operators, judgement] =
      comparison;
  Table runs("<>><");
  for (const auto& [label, run] : {std::pair{"before", &before}, {"after", &after}}) {
    runs.add({label, format_duration(run->run_ns), format_count(run->ranks, "rank"), label_of(*run)});
  }
  const Change whole{before.run_ns, after.run_ns};
  std::string text = fmt::format("Run time: {} ({})\n{}", signed_duration(whole.growth_ns()),
                                 signed_percent(whole), runs.render());
  if (before.steps && after.steps) {
    const Change step{before.steps->median_ns, after.steps->median_ns};
    text +=
        fmt::format("A steady step: {} ({}), from {} to {}\n", signed_duration(step.growth_ns()),
                    signed_percent(step), format_duration(step.before_ns), format_duration(step.after_ns));
  }
  std::vector<FunctionChange> changes = functions;
  changes.push_back({{"outside traced calls", "", analysis::FunctionKind::kCall},
                     {.time_ns = before.outside_ns},
                     {.time_ns = after.outside_ns}});
  const int64_t least_ns = std::min(before.run_ns, after.run_ns) / kSmallestShare;
  const std::string sides = render_side(changes, 1, least_ns) + render_side(changes, -1, least_ns) +
                            render_sampled("Sampled functions", sampled, least_ns) +
                            render_sampled("Libraries", libraries, least_ns) +
                            render_sampled("GPU time by line", gpu_lines, least_ns) +
                            render_sampled("GPU time by operator", gpu_operators, least_ns);
  text += sides.empty() ? "\nNothing changed by more than 0.1% of the run's time.\n" : sides;
  if (before.period_ns + after.period_ns != 0 && !analysis::have_like_samples(before, after)) {
    text += "\nSampled functions are not compared, because the runs were not sampled in the same way.\n";
  }
  if (!judgement) return text;
  return text + fmt::format("\n{}: {} is {}, and the threshold is {:g}%.\n",
                            judgement->regressed() ? "Regression" : "No regression",
                            printable(judgement->function.value_or("the run's time")),
                            signed_percent(judgement->change), judgement->threshold_pct);
}

std::string render_json(const Comparison& comparison) {
  const auto& [before, after, functions, sampled, libraries, gpu_lines, gpu_operators, judgement] =
      comparison;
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
                      {"functions", json::lines(functions, write_function)},
                      {"samples", json::lines(sampled, write_sampled<true>)},
                      {"libraries", json::lines(libraries, write_sampled<false>)},
                      {"gpu_lines", json::lines(gpu_lines, write_sampled<false>)},
                      {"gpu_operators", json::lines(gpu_operators, write_sampled<false>)}});
  });
  return json::text(document) + '\n';
}

}  // namespace strait::report
