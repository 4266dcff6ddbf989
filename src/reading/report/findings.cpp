#include "reading/report/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/steps.h"

namespace strait::report {
namespace {

using analysis::Diagnosis;
using analysis::Finding;
using analysis::RankTimes;

constexpr size_t kMostFindings = 5;
constexpr size_t kMostCriticalRanks = 3;
constexpr size_t kLineWidth = 110;
constexpr int kLongestSentence = 600;

// Further lines are indented as far as `start` is long.
std::string wrapped(std::string start, const std::string& sentence) {
  const size_t indent = start.size();
  size_t width = indent;
  for (const std::string& word : split(shortened(sentence, kLongestSentence), " ")) {
    if (width != indent) {
      const bool fits = width + 1 + text_width(word) <= kLineWidth;
      start += fits ? " " : "\n" + std::string(indent, ' ');
      width = fits ? width + 1 : indent;
    }
    start += word;
    width += text_width(word);
  }
  return start + '\n';
}

std::string render_list(const std::vector<Finding>& findings) {
  std::string text;
  for (size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    const Finding& finding = findings[i];
    text += fmt::format("  {}. {}, {}\n", i + 1, finding.id, format_duration(finding.cost_ns));
    text += wrapped("     ", finding.summary);
    for (const std::string& line : finding.evidence) text += wrapped("     - ", line);
    text += wrapped("     Try: ", finding.advice);
  }
  return text + and_more(findings.size(), kMostFindings);
}

std::string render_figures(const Diagnosis& diagnosis, bool has_hung) {
  if (diagnosis.ranks.size() < 2) return "";
  std::string text;
  if (const auto& efficiency = diagnosis.efficiency) {
    text += fmt::format("  Parallel efficiency {:.1f}%: load balance {:.1f}%, communication {:.1f}%{}\n",
                        100 * efficiency->parallel, 100 * efficiency->load_balance,
                        100 * efficiency->communication,
                        has_hung                       ? ", before the hang"
                        : diagnosis.is_of_steady_steps ? ", in the steady steps"
                                                       : "");
  }
  if (const int64_t length_ns = diagnosis.critical_path.length_ns) {
    std::vector<RankTimes> most(std::min(diagnosis.ranks.size(), kMostCriticalRanks));
    std::partial_sort_copy(diagnosis.ranks.begin(), diagnosis.ranks.end(), most.begin(), most.end(),
                           [](const RankTimes& a, const RankTimes& b) {
                             return std::tie(b.critical_ns, a.rank) < std::tie(a.critical_ns, b.rank);
                           });
    std::vector<std::string> parts;
    for (const RankTimes& rank : most) {
      if (parts.empty() || rank.critical_ns >= length_ns / 100) {
        parts.push_back(fmt::format("{} on rank {}", percent(rank.critical_ns, length_ns), rank.rank));
      }
    }
    text += fmt::format("  Critical path {}: {}\n", format_duration(length_ns), join(parts, ", "));
  }
  if (const int64_t uncertainty_ns = diagnosis.clock_uncertainty_ns.value_or(0)) {
    text += fmt::format("  The hosts' clocks are aligned to within {}\n", format_duration(uncertainty_ns));
  }
  return text;
}

void write_leg(json::Writer& out, const analysis::CriticalPath::Leg& leg) {
  out.item({{"rank", leg.rank}, {"start_ns", leg.start_ns}, {"end_ns", leg.end_ns}});
}

void write_wait(json::Writer& out, const analysis::Hang::Wait& wait) {
  out.item({{"rank", wait.rank}, {"for_rank", wait.for_rank}});
}

void write_times(json::Writer& out, const RankTimes& t) {
  out.item({{"rank", t.rank},
            {"useful_ns", t.useful_ns},
            {"no_core_ns", t.no_core_ns},
            {"waited_ns", t.waited_ns},
            {"caused_ns", t.caused_ns},
            {"critical_ns", t.critical_ns}});
}

void write_cause(json::Writer& out, const analysis::Cause& cause) {
  out.members({{"kind", key_of(cause.kind)}});
  write_frame(out, cause.frame);
  out.members({{"excess_ns", cause.excess_ns}});
}

json::Real six_decimals(double share) { return {std::rint(share * 1e6) / 1e6}; }

}  // namespace

bool ends_in_hang(const Subject& subject) {
  return subject.diagnosis != nullptr && !subject.diagnosis->hang.lines.empty() &&
         std::ranges::any_of(subject.recording.processes, [](const trace::Process& process) {
           return process.must_finish && !process.finished;
         });
}

const char* key_of(analysis::Cause::Kind kind) {
  constexpr std::array kKinds{"host_code",       "data_loading",       "synchronisation",
                              "launch_overhead", "pageable_copy",      "file_io",
                              "compiling",       "garbage_collection", "no_core"};
  return kKinds.at(static_cast<size_t>(kind));
}

std::string render_findings(const Subject& subject) {
  if (subject.diagnosis == nullptr || subject.profile.ranks.empty()) return "";
  const Diagnosis& diagnosis = *subject.diagnosis;
  std::string text;
  if (!diagnosis.hang.lines.empty()) {
    text += section_title(ends_in_hang(subject) ? "Who was waiting for whom" : "Calls that do not match");
  }
  for (const std::string& line : diagnosis.hang.lines) text += wrapped("  ", line);

  std::string body = render_list(diagnosis.findings);
  if (text.empty()) body.insert(0, wrapped("  ", diagnosis.verdict));
  if (diagnosis.hang.was_making_progress) {
    body +=
        "  The job was making progress where the recording ends: no rank had waited much longer than "
        "usual.\n";
  }
  for (const std::string& line : describe_steps(subject)) body += wrapped("  ", line);
  body += render_figures(diagnosis, ends_in_hang(subject));
  for (const std::string& line : diagnosis.unknowns) body += wrapped("  Unknown: ", line);
  return body.empty() ? text : text + section_title("Findings") + body;
}

std::string render_reminder(const Subject& subject) {
  if (subject.diagnosis == nullptr) return "";
  const Diagnosis& diagnosis = *subject.diagnosis;
  const bool ended_well = diagnosis.hang.lines.empty() && !diagnosis.has_failed;
  const bool has_finding = ended_well && !diagnosis.findings.empty();
  return section_title("In short (the details are at the top)") +
         wrapped("  ", has_finding ? diagnosis.findings.front().summary : diagnosis.verdict);
}

void write_diagnosis(json::Writer& out, const Subject& subject) {
  const auto write_finding = [&](json::Writer& list, const Finding& finding) {
    const trace::Location& at = subject.locations[finding.site];
    const analysis::Occasion worst = finding.worst.value_or(analysis::Occasion{});
    list.item(
        {{"id", finding.id},
         {"rank", finding.rank},
         {"cost_ns", finding.cost_ns},
         {"name", finding.function},
         {"location", at.label},
         {"file", at.file},
         {"line", at.line},
         {"stack", json::list([&](json::Writer& frames) { list_context(frames, subject, finding.site); })},
         {"cause", json::value_or_null(finding.cause.has_value(), json::object([&](json::Writer& cause) {
                                         write_cause(cause, *finding.cause);
                                       }))},
         {"worst", json::value_or_null(
                       finding.worst.has_value(),
                       {{"start_ns", worst.start_ns}, {"end_ns", worst.end_ns}, {"step", worst.step}})},
         {"summary", finding.summary},
         {"evidence", finding.evidence},
         {"advice", finding.advice}});
  };
  if (subject.diagnosis == nullptr) {
    out.member_lines({{"findings", json::lines(std::span<const Finding>(), write_finding)}});
    return;
  }
  const Diagnosis& diagnosis = *subject.diagnosis;
  const analysis::Hang& hang = diagnosis.hang;
  const analysis::Efficiency efficiency = diagnosis.efficiency.value_or(analysis::Efficiency{});
  const analysis::CriticalPath& path = diagnosis.critical_path;
  out.member_lines(
      {{"healthy", diagnosis.healthy},
       {"verdict", diagnosis.verdict},
       {"findings", json::lines(diagnosis.findings, write_finding)},
       {"hang", json::value_or_null(!hang.lines.empty(), {{"description", hang.lines},
                                                          {"cycle", hang.cycle},
                                                          {"missing", hang.missing},
                                                          {"waits", json::lines(hang.waits, write_wait)}})},
       {"unknowns", json::lines(diagnosis.unknowns)},
       {"efficiency", json::value_or_null(diagnosis.efficiency.has_value(),
                                          {{"parallel", six_decimals(efficiency.parallel)},
                                           {"load_balance", six_decimals(efficiency.load_balance)},
                                           {"communication", six_decimals(efficiency.communication)}})},
       {"clock_uncertainty_ns", diagnosis.clock_uncertainty_ns},
       {"waits", json::lines(diagnosis.ranks, write_times)},
       {"critical_path",
        json::value_or_null(path.length_ns != 0,
                            {{"length_ns", path.length_ns}, {"legs", json::lines(path.legs, write_leg)}})}});
}

}  // namespace strait::report
