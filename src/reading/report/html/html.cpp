#include "reading/report/html/html.h"

#include <fmt/core.h>

#include <set>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/problems.h"
#include "reading/report/html/parts.h"
#include "reading/report/sections.h"
#include "reading/report/steps.h"
#include "reading/trace/stored_locations.h"

namespace strait::report {
namespace {

using namespace html;

constexpr size_t kOpenFindings = 5;
constexpr size_t kMostFindings = 20;
constexpr size_t kMostFunctions = 12;

Heading heading_of(const Run& run) {
  const analysis::Profile& profile = run.profile;
  std::set<std::string_view> hosts;
  for (const analysis::RankProfile& rank : profile.ranks) {
    if (rank.process != nullptr) hosts.insert(rank.process->host);
  }
  const auto world = static_cast<uint64_t>(profile.world_size);
  const std::string recorded =
      profile.ranks.size() < world ? format_count(profile.ranks.size()) + " of " : "";
  Heading heading{"report",
                  shell_command(run.recording.job.command),
                  {{recorded + format_count(world), fmt::format("{} on {}", world == 1 ? "rank" : "ranks",
                                                                format_count(hosts.size(), "host"))},
                   {format_duration(profile.end_ns - run.grid.start_ns), "run time"},
                   {format_count(profile.calls), "calls"}}};
  if (run.diagnosis == nullptr) return heading;
  if (const std::optional<analysis::Efficiency>& efficiency = run.diagnosis->efficiency) {
    for (const auto& [value, label] : {std::pair{efficiency->load_balance, "load balance"},
                                       {efficiency->communication, "communication"},
                                       {efficiency->parallel, "parallel efficiency"}}) {
      heading.figures.push_back({fmt::format("{:.0f}%", 100 * value), label});
    }
  }
  return heading;
}

std::string list_card(std::string title, std::vector<std::string> lines, Tone tone) {
  return lines.empty() ? "" : card({.title = std::move(title), .lines = std::move(lines), .tone = tone});
}

Card card_of(const Run& run, const analysis::Finding& finding, int64_t total_ns) {
  Card made{.amount = format_duration(finding.cost_ns),
            .amount_label = percent(finding.cost_ns, total_ns) + " of the time of all ranks",
            .tags = {finding.id},
            .title = finding.summary,
            .lines = finding.evidence,
            .advice = finding.advice,
            .markup = draw_code(run, finding)};
  if (finding.rank >= 0) made.tags.push_back(name_ranks(finding.rank, finding.rank));
  if (!finding.function.empty()) made.tags.push_back(finding.function);
  if (finding.site != 0) made.tags.push_back(run.locations[finding.site].label);
  return made;
}

std::string draw_diagnosis(const Run& run, const analysis::Diagnosis& diagnosis, int64_t total_ns) {
  const std::vector<analysis::Finding>& findings = diagnosis.findings;
  const Tone unwell = findings.empty() && diagnosis.hang.lines.empty() ? Tone::kNeutral : Tone::kBad;
  std::string markup = verdict(diagnosis.verdict, diagnosis.healthy ? Tone::kGood : unwell) +
                       list_card("Who was waiting for whom", diagnosis.hang.lines, Tone::kBad);
  std::string lesser;
  for (size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    (i < kOpenFindings ? markup : lesser) += card(card_of(run, findings[i], total_ns));
  }
  if (findings.size() > kMostFindings) lesser += remark("--json has the others.");
  if (!lesser.empty()) {
    markup += folded(format_count(findings.size() - kOpenFindings, "more finding"), lesser);
  }
  std::vector<std::string> unknowns = diagnosis.unknowns;
  if (const int64_t error_ns = diagnosis.clock_uncertainty_ns.value_or(0); error_ns != 0) {
    unknowns.push_back(fmt::format("The hosts' clocks may still be {} apart.", format_duration(error_ns)));
  }
  return markup + list_card("What cannot be known", std::move(unknowns), Tone::kNeutral);
}

std::string draw_findings(const Run& run, int64_t total_ns) {
  std::string markup = run.diagnosis != nullptr ? draw_diagnosis(run, *run.diagnosis, total_ns) : "";
  markup +=
      list_card("The recording is incomplete", analysis::describe_problems(run.profile), Tone::kNeutral);
  markup += list_card("Warnings during the run", analysis::describe_notices(run.recording), Tone::kNeutral);
  markup += list_card("Lines are missing", trace::describe_lost_locations(run.recording, run.locations),
                      Tone::kNeutral);
  if (run.profile.totalled != 0) {
    markup += remark(fmt::format(
        "Room ran out: {} are in the totals, but not in the sizes, the timeline or the flame graph.",
        format_count(run.profile.totalled, "event")));
  }
  return section("Findings", run.profile.window.is_whole() ? "" : describe_window(run), markup);
}

std::string draw_functions(const Run& run, int64_t total_ns) {
  std::vector<Bar> rows;
  const auto add_row = [&](const std::string& label, const analysis::Totals& t) {
    rows.push_back({label,
                    {static_cast<double>(t.time_ns)},
                    {format_duration(t.time_ns), percent(t.time_ns, total_ns), format_count(t.count),
                     bytes_or_blank(t.bytes_sent), bytes_or_blank(t.bytes_received)}});
  };
  add_rows_and_rest(
      costliest_first(functions_of(run.profile, analysis::FunctionKind::kCall)), kMostFunctions,
      [&](const analysis::FunctionKey& key, const analysis::Totals& t) {
        add_row(run.recording.strings[key.name], t);
      },
      [&](size_t count, const analysis::Totals& t) { add_row(format_count(count) + " others", t); });
  return section(
      "Time by function", "Summed over all ranks.",
      bars({"", "time", "share", "calls", "sent", "received"}, rows, std::span(kOccupationColours).first(1)));
}

analysis::Overview read_overview(const Subject& subject, const fs::path& path) {
  Progress progress(Console(), "writing " + display_path(path), subject.recording.event_bytes());
  return analysis::make_overview({subject.recording, subject.profile, subject.locations}, &progress);
}

// It has the tables that no plot stands for.
std::string draw_summary(const Run& run) {
  return folded("The report as text", preformatted(render_terminal(run, {.is_whole = true})));
}

std::string draw_step_times(const Run& run) {
  if (run.diagnosis == nullptr || !run.diagnosis->steps) return "";
  return draw_steps("Step times", *run.diagnosis->steps);
}

}  // namespace

void write_html(const Subject& subject, const fs::path& path) {
  const analysis::Overview overview = read_overview(subject, path);
  const Run run{subject, overview, analysis::grid_of(subject.profile)};
  const int64_t total_ns = time_of_all_ranks_ns(subject);
  write_output(
      path, page(heading_of(run), draw_findings(run, total_ns) + draw_step_times(run) + draw_rank_times(run) +
                                      side_by_side(draw_traffic(run), draw_sizes(run)) + draw_timeline(run) +
                                      draw_flames(run) + draw_functions(run, total_ns) + draw_processes(run) +
                                      draw_gpus(run) + draw_storage(run) + draw_summary(run)));
}

}  // namespace strait::report
