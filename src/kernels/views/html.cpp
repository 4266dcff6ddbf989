#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "kernels/views/chart.h"
#include "kernels/views/guidance.h"
#include "kernels/views/tables.h"
#include "kernels/views/views.h"
#include "reading/report/html/page.h"

namespace strait::views {
namespace {

using namespace report::html;
using counters::Analysis;

constexpr size_t kMostCards = 20;
constexpr size_t kMostKernels = 20;
constexpr int kKernelNameWidth = 160;

// By Ink.
constexpr std::array<Colour, 7> kInks{{{"", ""},
                                       {"blue", "read"},
                                       {"amber", "write"},
                                       {"violet", "atomic"},
                                       {"teal", "utilisation"},
                                       {"green", "hit rate"},
                                       {"red", "bottleneck"}}};

std::string_view colour_of(Ink ink) { return kInks.at(static_cast<size_t>(ink)).name; }

std::string duration(double duration_ns) {
  return duration_ns > 0 ? format_duration(static_cast<int64_t>(std::min(duration_ns, 0x1p62))) : "n/a";
}

std::string draw_flows(const std::vector<Flow>& flows) {
  std::string markup;
  for (const Flow& flow : flows) {
    const char* heads = flow.ink == Ink::kRead ? "in" : flow.ink == Ink::kWrite ? "out" : "in out";
    markup += flow.ink == Ink::kPlain
                  ? subheading(flow.label)
                  : fmt::format(R"(<p class="flow {} {}"><span>{}</span> <b>{}</b></p>)", colour_of(flow.ink),
                                heads, escape(flow.label), escape(flow.value));
  }
  return fmt::format(R"(<div class="flows">{}</div>)", markup);
}

std::string draw_box(const Box& box, std::string_view style = "") {
  std::string markup = subheading(box.title);
  for (const Reading& reading : box.readings) {
    const std::string gauge = reading.bar_pct ? fmt::format(R"(<i class="gauge" style="--full:{:.1f}%"></i>)",
                                                            std::clamp(*reading.bar_pct, 0.0, 100.0))
                                              : "";
    markup += fmt::format(R"(<p class="{}">{}{}</p>)", colour_of(reading.ink), escape(reading.text), gauge);
  }
  const bool has_alert = std::ranges::count(box.readings, Ink::kStall, &Reading::ink) != 0;
  return fmt::format(R"(<div class="box{}" style="{}">{}</div>)", has_alert ? " bad" : "", style, markup);
}

std::string draw_link(const Link& link, int row) {
  return fmt::format(R"(<div class="link" style="grid-row:{}"><div class="box">{}{}</div></div>)", row,
                     subheading(link.title), draw_flows(link.flows));
}

// The lanes fill the three columns that the boxes of full height leave free.
std::string draw_memory(const Chart& chart) {
  const auto column = [&](int number) {
    return fmt::format("grid-area:1/{}/span {}", number, chart.lanes.size());
  };
  std::string markup = draw_box(chart.core, column(1));
  for (const Lane& lane : chart.lanes) {
    markup += draw_flows(lane.requests) + draw_box(lane.box) + draw_flows(lane.to_l2) + "\n";
  }
  std::string memory;
  for (const Box& box : chart.memory) memory += draw_box(box);
  markup += draw_box(chart.l2, column(5));
  markup += fmt::format(R"(<div class="beyond" style="{}">{}{}{}<div class="memory">{}</div>{}</div>)",
                        column(6), draw_link(chart.peer, 1), draw_flows(chart.to_fabric),
                        draw_box(chart.fabric), memory, draw_link(chart.host, 3));
  std::string notes;
  for (const std::string& note : chart.notes) notes += remark(note);
  return fmt::format(R"({}<div class="chart">{}</div>{})", legend(std::span(kInks).subspan(1)), markup,
                     notes.empty() ? "" : folded("Why some values are n/a", notes));
}

Card card_of(const Analysis& analysis, const counters::Finding& finding) {
  Card made{.amount = format_measured(finding),
            .amount_label = std::string(finding.label),
            .tags = {std::string(finding.id), std::string(finding.level)},
            .title = std::string(finding.title),
            .advice = finding.advice};
  for (const auto& [label, text] : finding_fields(analysis, finding, kKernelNameWidth)) {
    if (text != finding.advice) made.lines.push_back(fmt::format("{}: {}", label, text));
  }
  return made;
}

std::string draw_diagnosis(const Analysis& analysis) {
  const counters::Diagnosis& diagnosis = analysis.diagnosis;
  if (diagnosis.status == counters::Status::kSkipped) return "";
  if (diagnosis.findings.empty()) {
    const Tone unsure = diagnosis.status == counters::Status::kBottlenecks ? Tone::kBad : Tone::kNeutral;
    return verdict(status_line(diagnosis),
                   diagnosis.status == counters::Status::kNoBottlenecks ? Tone::kGood : unsure) +
           remark(borderline_line(analysis));
  }
  const std::vector<const counters::Finding*> findings = distinct_findings(diagnosis.findings);
  std::string markup;
  for (size_t i = 0; i < std::min(findings.size(), kMostCards); ++i) {
    markup += card(card_of(analysis, *findings[i]));
  }
  if (findings.size() > kMostCards) {
    markup += remark(format_count(findings.size() - kMostCards, "more finding") + "; --json has them all.");
  }
  if (!diagnosis.missing.empty()) {
    markup += remark("Some rules could not be applied. No value for: " + join(diagnosis.missing, ", ") + ".");
  }
  return markup + remark(borderline_line(analysis));
}

std::string draw_kernels(const Analysis& analysis) {
  const auto findings = findings_by_kernel(analysis);
  const std::vector<size_t> order = kernels_by_number(analysis);
  std::vector<Bar> rows;
  for (const size_t index : std::span(order).first(std::min(order.size(), kMostKernels))) {
    const counters::Kernel& kernel = analysis.measurements.kernels[index];
    rows.push_back({fmt::format("{} {}", kernel.number, kernel.name),
                    {kernel.total_ns},
                    {duration(kernel.total_ns), format_count(kernel.dispatches), duration(kernel.median_ns),
                     std::string(top_finding(analysis, index, findings[index]))}});
  }
  constexpr std::array<Colour, 1> kTime{{{"teal", "time"}}};
  const size_t hidden = order.size() - rows.size();
  return bars({"", "time", "dispatches", "median", "top finding"}, rows, kTime) +
         remark(hidden != 0 ? fmt::format("{} more; --list-stats shows all.", format_count(hidden)) : "");
}

}  // namespace

std::string render_kernel_html(Analyses analyses) {
  std::string markup;
  std::vector<std::string> paths;
  for (const Analysis& analysis : analyses) {
    paths.push_back(display_path(analysis.question.path));
    const std::string which = analyses.size() > 1 ? fmt::format(" [{}] {}", paths.size(), paths.back()) : "";
    markup += section("Findings" + which, "", draw_diagnosis(analysis));
    if (analysis.question.covers("3")) {
      markup +=
          section("Memory chart" + which,
                  fmt::format("{}, over all the selected dispatches. Normalization: {}.",
                              analysis.workload.model, normalisation_name(analysis.question.normalisation)),
                  draw_memory(fill_chart(analysis)));
    }
    markup += section("Kernels" + which, "", draw_kernels(analysis));
  }
  Heading heading{"kernel memory analysis", join(paths, " and "), {}};
  if (analyses.size() == 1) {
    const Analysis& only = analyses.front();
    double total_ns = 0;
    for (const counters::Kernel& kernel : only.measurements.kernels) total_ns += kernel.total_ns;
    heading.figures = {{only.workload.architecture, "architecture"},
                       {format_count(only.measurements.kernels.size()),
                        only.measurements.kernels.size() == 1 ? "kernel" : "kernels"},
                       {format_count(only.measurements.dispatches.size()),
                        only.measurements.dispatches.size() == 1 ? "dispatch" : "dispatches"},
                       {duration(total_ns), "kernel time"}};
  }
  return page(heading, markup);
}

}  // namespace strait::views
