#include "kernels/views/guidance.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "kernels/views/chart.h"
#include "kernels/views/tables.h"

namespace strait::views {
namespace {

using counters::Analysis;
using counters::Diagnosis;
using counters::Finding;
using counters::Status;

constexpr int kMargin = 3;
constexpr int kLabelWidth = 14;

std::string duration(double duration_ns) {
  return format_duration(static_cast<int64_t>(std::min(duration_ns, 0x1p62)));
}

std::string describe_kernel(const counters::Kernel& kernel, const Finding& finding, int width) {
  std::string which = "dispatch " + std::to_string(finding.dispatches.front());
  if (finding.dispatches.size() > 1) {
    which = fmt::format("{} of {} dispatches", format_count(finding.dispatches.size()),
                        format_count(kernel.dispatches));
  }
  const std::string number = std::to_string(kernel.number);
  const int room = width - report::text_width(number + which) - 3;
  return fmt::format("{} {}, {}", number, report::shortened(kernel.name, std::max(room, 10)), which);
}

std::string first_few(std::span<const std::string> numbers) {
  constexpr size_t kMostNamed = 8;
  return join(numbers.first(std::min(numbers.size(), kMostNamed)), ", ") +
         (numbers.size() > kMostNamed ? ", ..." : "");
}

// Empty if no other kernel has this finding.
std::string other_kernels(const Analysis& analysis, const Finding& first) {
  std::vector<std::string> numbers;
  for (const Finding& finding : analysis.diagnosis.findings) {
    if (&finding == &first || finding.title != first.title || !finding.kernel) continue;
    numbers.push_back(std::to_string(analysis.measurements.kernels[*finding.kernel].number));
  }
  if (numbers.empty()) return "";
  return fmt::format("{}: {}", format_count(numbers.size(), "more kernel"), first_few(numbers));
}

}  // namespace

std::vector<std::pair<std::string_view, std::string>> finding_fields(const Analysis& analysis,
                                                                     const Finding& finding, int width) {
  std::vector<std::pair<std::string_view, std::string>> rows;
  if (finding.kernel) {
    rows.emplace_back("Kernel",
                      describe_kernel(analysis.measurements.kernels[*finding.kernel], finding, width));
  }
  rows.emplace_back("Condition", finding.condition);
  rows.emplace_back("Measured", fmt::format("{} (threshold: {}{})", format_measured(finding),
                                            finding.threshold, finding.unit));
  rows.emplace_back("Impact", finding.impact);
  if (!finding.merged.empty()) {
    rows.emplace_back("Merged",
                      join(std::vector<std::string>(finding.merged.begin(), finding.merged.end()), ", "));
  }
  if (finding.saving_ns > 0) {
    rows.emplace_back(
        "Saving", fmt::format("about {} of {} ({:.0f}%)", duration(finding.saving_ns),
                              duration(finding.duration_ns), 100 * finding.saving_ns / finding.duration_ns));
  }
  if (!finding.advice.empty()) rows.emplace_back("Try", finding.advice);
  if (std::string others = other_kernels(analysis, finding); !others.empty()) {
    rows.emplace_back("Also in", std::move(others));
  }
  return rows;
}

std::string status_line(const Diagnosis& diagnosis) {
  std::string line = fmt::format("Memory Bandwidth Analysis: {}", status_name(diagnosis.status));
  if (!diagnosis.reason.empty()) return fmt::format("{} ({})", line, diagnosis.reason);
  if (diagnosis.status == Status::kPartialData) {
    return fmt::format("{} (no value for: {})", line, join(diagnosis.missing, ", "));
  }
  if (diagnosis.status == Status::kBottlenecks) return line + " (see the [!] rows of the memory chart)";
  return line;
}

std::string borderline_line(const Analysis& analysis) {
  std::vector<std::string> parts;
  for (const auto& [id, kernels] : analysis.diagnosis.borderline) {
    std::vector<std::string> numbers;
    for (const size_t index : kernels_by_number(analysis)) {
      if (!kernels.contains(index)) continue;
      numbers.push_back(std::to_string(analysis.measurements.kernels[index].number));
    }
    parts.push_back(fmt::format("{} in kernel{} {}", id, numbers.size() > 1 ? "s" : "", first_few(numbers)));
  }
  return parts.empty() ? "" : "Too close to call: " + join(parts, "; ") + ".";
}

std::vector<const Finding*> distinct_findings(std::span<const Finding> findings) {
  std::vector<const Finding*> distinct;
  for (const Finding& finding : findings) {
    if (std::ranges::count(distinct, finding.title, &Finding::title) == 0) distinct.push_back(&finding);
  }
  return distinct;
}

std::string_view status_name(Status status) {
  constexpr std::array<std::string_view, 6> kNames{"Skipped",
                                                   "Unavailable",
                                                   "Inconclusive",
                                                   "Partial data",
                                                   "No bottlenecks detected",
                                                   "Bottlenecks detected"};
  return kNames.at(static_cast<size_t>(status));
}

std::string format_measured(const Finding& finding) {
  return fmt::format("{:.1f}{}", finding.measured, finding.unit);
}

std::string render_guidance(const Analysis& analysis, const Style& style) {
  const Diagnosis& diagnosis = analysis.diagnosis;
  if (diagnosis.status == Status::kSkipped) return "";
  const int width = chart_width(style);
  Canvas canvas;
  int y = 0;
  const auto write = [&](int x, std::string_view text, Ink ink = Ink::kPlain) {
    for (const std::string& line : report::wrap(text, width - x - kMargin)) canvas.write(x, y++, line, ink);
  };
  if (diagnosis.findings.empty()) {
    write(0, status_line(diagnosis));
    if (!diagnosis.borderline.empty()) write(0, borderline_line(analysis));
    return canvas.render(style);
  }
  const std::vector<const Finding*> findings = distinct_findings(diagnosis.findings);
  const size_t shown = std::min(findings.size(), kMostFindings);
  y = 2;
  for (const Finding* finding : std::span(findings).first(shown)) {
    write(kMargin, fmt::format("[{}] {}", finding->level, finding->title), Ink::kStall);
    for (const auto& [label, text] : finding_fields(analysis, *finding, width - 2 * kMargin - kLabelWidth)) {
      canvas.write(kMargin, y, fmt::format("  {:<9} :", label));
      write(kMargin + kLabelWidth, text);
    }
    ++y;
  }
  const bool is_reference = analysis.question.rules == counters::RuleSet::kReference;
  if (shown < findings.size()) {
    write(kMargin, fmt::format("{} not shown. {}", format_count(findings.size() - shown, "more finding"),
                               is_reference ? "Block 30 has every metric."
                                            : "-k selects a kernel, and --json has them all."));
    ++y;
  }
  if (!is_reference && !diagnosis.missing.empty()) {
    write(kMargin,
          fmt::format("Some rules could not be applied. No value for: {}.", join(diagnosis.missing, ", ")));
    ++y;
  }
  if (!diagnosis.borderline.empty()) {
    write(kMargin, borderline_line(analysis));
    ++y;
  }
  canvas.frame({0, 0, width, y + 1}, "Memory Bandwidth Guided Analysis");
  return canvas.render(style);
}

}  // namespace strait::views
