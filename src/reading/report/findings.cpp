#include "reading/report/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "reading/report/sections.h"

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

std::string render_figures(const Diagnosis& diagnosis) {
  if (diagnosis.ranks.size() < 2) return "";
  std::string text;
  if (const auto& efficiency = diagnosis.efficiency) {
    text +=
        fmt::format("  Parallel efficiency {:.1f}%: load balance {:.1f}%, communication {:.1f}%{}\n",
                    100 * efficiency->parallel, 100 * efficiency->load_balance,
                    100 * efficiency->communication, diagnosis.hang.lines.empty() ? "" : ", before the hang");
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

// `break_line` goes before each item.
template <class Item, class Render>
std::string json_list(const std::vector<Item>& items, Render render, std::string_view break_line = "") {
  std::string text = "[";
  for (const Item& item : items) {
    text += text.size() == 1 ? "" : break_line.empty() ? ", " : ",";
    text.append(break_line).append(render(item));
  }
  return text + "]";
}

constexpr std::string_view kNewLine = "\n  ";

std::string finding_json(const Subject& subject, const Finding& finding) {
  const trace::Location& at = subject.locations[finding.site];
  return fmt::format(
      R"({{"id": {}, "rank": {}, "cost_ns": {}, "name": {}, "location": {}, "file": {}, "line": {}, "summary": {}, )"
      R"("evidence": {}, "advice": {}}})",
      json_string(finding.id), finding.rank, finding.cost_ns, json_string(finding.function),
      json_string(at.label), json_string(at.file), at.line, json_string(finding.summary),
      json_list(finding.evidence, json_string), json_string(finding.advice));
}

std::string hang_json(const analysis::Hang& hang) {
  if (hang.lines.empty()) return "null";
  const auto number = [](int64_t rank) { return std::to_string(rank); };
  const auto wait = [](const analysis::Hang::Wait& w) {
    return fmt::format(R"({{"rank": {}, "for_rank": {}}})", w.rank, w.for_rank);
  };
  return fmt::format(R"({{"description": {}, "cycle": {}, "missing": {}, "waits": {}}})",
                     json_list(hang.lines, json_string), json_list(hang.cycle, number),
                     json_list(hang.missing, number), json_list(hang.waits, wait, kNewLine));
}

std::string path_json(const analysis::CriticalPath& path) {
  if (path.length_ns == 0) return "null";
  const auto leg = [](const analysis::CriticalPath::Leg& l) {
    return fmt::format(R"({{"rank": {}, "start_ns": {}, "end_ns": {}}})", l.rank, l.start_ns, l.end_ns);
  };
  return fmt::format(R"({{"length_ns": {}, "legs": {}}})", path.length_ns,
                     json_list(path.legs, leg, kNewLine));
}

std::string times_json(const RankTimes& t) {
  return fmt::format(
      R"({{"rank": {}, "useful_ns": {}, "no_core_ns": {}, "waited_ns": {}, "caused_ns": {}, "critical_ns": {}}})",
      t.rank, t.useful_ns, t.no_core_ns, t.waited_ns, t.caused_ns, t.critical_ns);
}

}  // namespace

std::string render_findings(const Subject& subject) {
  if (subject.diagnosis == nullptr || subject.profile.ranks.empty()) return "";
  const Diagnosis& diagnosis = *subject.diagnosis;
  std::string text;
  if (!diagnosis.hang.lines.empty()) text += section_title("Who was waiting for whom");
  for (const std::string& line : diagnosis.hang.lines) text += wrapped("  ", line);

  std::string body = render_list(diagnosis.findings);
  if (text.empty() && (body.empty() || diagnosis.has_failed))
    body.insert(0, wrapped("  ", diagnosis.verdict));
  if (diagnosis.hang.was_making_progress) {
    body += "  The job was making progress where the recording ends: no rank had waited longer than usual.\n";
  }
  body += render_figures(diagnosis);
  for (const std::string& line : diagnosis.unknowns) body += wrapped("  Unknown: ", line);
  return body.empty() ? text : text + section_title("Findings") + body;
}

std::string diagnosis_json(const Subject& subject) {
  std::string text;
  const auto add = [&](std::string_view key, const std::string& json) {
    text += fmt::format(",\n \"{}\": {}", key, json);
  };
  if (subject.diagnosis == nullptr) {
    add("findings", "[]");
    return text;
  }
  const Diagnosis& diagnosis = *subject.diagnosis;
  const auto& efficiency = diagnosis.efficiency;
  add("healthy", diagnosis.healthy ? "true" : "false");
  add("verdict", json_string(diagnosis.verdict));
  add("findings",
      json_list(
          diagnosis.findings, [&](const Finding& f) { return finding_json(subject, f); }, kNewLine));
  add("hang", hang_json(diagnosis.hang));
  add("unknowns", json_list(diagnosis.unknowns, json_string, kNewLine));
  add("efficiency",
      efficiency ? fmt::format(R"({{"parallel": {:.6f}, "load_balance": {:.6f}, "communication": {:.6f}}})",
                               efficiency->parallel, efficiency->load_balance, efficiency->communication)
                 : "null");
  add("clock_uncertainty_ns",
      diagnosis.clock_uncertainty_ns ? std::to_string(*diagnosis.clock_uncertainty_ns) : "null");
  add("waits", json_list(diagnosis.ranks, times_json, kNewLine));
  add("critical_path", path_json(diagnosis.critical_path));
  return text;
}

}  // namespace strait::report
