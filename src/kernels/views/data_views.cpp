// JSON and CSV. Both have every digit, in the unit that ends a metric's key.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/text.h"
#include "kernels/views/guidance.h"
#include "kernels/views/tables.h"
#include "kernels/views/views.h"

namespace strait::report {
namespace {

using counters::Analysis;
using counters::Finding;
using counters::Kernel;

std::string digits(std::optional<double> value, std::string_view absent) {
  return value && std::isfinite(*value) ? fmt::format("{}", *value) : std::string(absent);
}

std::string number(std::optional<double> value) { return digits(value, "null"); }
std::optional<double> known_time(double duration_ns) {
  return duration_ns > 0 ? std::optional(duration_ns) : std::nullopt;
}

// Items that render as nothing are left out.
template <class Items, class Render>
std::string joined(const Items& items, std::string_view separator, Render render) {
  std::string text;
  for (const auto& item : items) {
    const std::string part = render(item);
    if (!part.empty()) text.append(text.empty() ? "" : separator).append(part);
  }
  return text;
}

template <class Texts>
std::string strings(const Texts& texts) {
  return "[" + joined(texts, ", ", json_string) + "]";
}

template <class Items, class Render>
std::string lines(std::string_view key, const Items& items, Render render) {
  return fmt::format(",\n \"{}\": [{}]", key,
                     joined(items, ",", [&](const auto& item) { return "\n  " + render(item); }));
}

template <class Render>
std::string by_key(const Analysis& analysis, Render render) {
  const auto entry = [&](const auto& key) {
    const std::string value = render(key.first, key.second);
    return value.empty() ? "" : json_string(key.first) + ": " + value;
  };
  return "{" + joined(analysis.keys, ", ", entry) + "}";
}

std::string metrics(const Analysis& analysis, const std::vector<counters::Value>& values) {
  return by_key(analysis, [&](const std::string&, size_t place) { return number(values[place].number); });
}

std::string finding_json(const Analysis& analysis, const Finding& finding) {
  std::string text = fmt::format(
      R"({{"id": {}, "measured": {}, "threshold": {}, "unit": {}, "level": {}, "summary": {}, "condition": {}, "impact": {})",
      json_string(finding.id), number(finding.measured), finding.threshold, json_string(trim(finding.unit)),
      json_string(finding.level), json_string(finding.title), json_string(finding.condition),
      json_string(finding.impact));
  if (finding.kernel) {
    text += fmt::format(
        R"(, "advice": {}, "saving_ns": {}, "duration_ns": {}, "merged": {}, "kernel": {}, "dispatches": [{}])",
        json_string(finding.advice), number(std::round(finding.saving_ns)), number(finding.duration_ns),
        strings(finding.merged), analysis.measurements.kernels[*finding.kernel].number,
        joined(finding.dispatches, ", ", [](int64_t id) { return std::to_string(id); }));
  }
  return text + "}";
}

std::string node_json(const counters::NodeResult& node) {
  constexpr std::array kStates{"inactive", "active", "indeterminate"};
  return fmt::format(R"({{"id": "{}", "state": "{}", "measured": {}}})", node.id,
                     kStates.at(static_cast<size_t>(node.state)), number(node.measured));
}

// Without the closing brace.
std::string analysis_json(const Analysis& analysis) {
  const counters::Measurements& measured = analysis.measurements;
  const counters::Diagnosis& diagnosis = analysis.diagnosis;
  std::string text = fmt::format(
      R"({{"status": "{}", "rules": "{}", "path": {}, "architecture": {}, "model": {}, "normalization": "{}")",
      status_name(diagnosis.status),
      analysis.question.rules == counters::RuleSet::kStrait ? "strait" : "reference",
      json_string(analysis.question.path.string()), json_string(analysis.workload.architecture),
      json_string(analysis.workload.model), normalisation_name(analysis.question.normalisation));
  text +=
      ",\n \"missing\": " + strings(diagnosis.missing) + ",\n \"warnings\": " + strings(analysis.warnings);
  text += lines("findings", diagnosis.findings,
                [&](const Finding& finding) { return finding_json(analysis, finding); });
  text += lines("nodes", diagnosis.nodes, node_json);
  text += ",\n \"metrics\": " + metrics(analysis, measured.values);
  text += ",\n \"unavailable\": " + by_key(analysis, [&](const std::string&, size_t place) {
            return measured.values[place].number ? "" : json_string(measured.values[place].reason);
          });
  const auto fact = [](const auto& pair) {
    return json_string(pair.first) + ": " + json_string(pair.second);
  };
  text += ",\n \"system\": {" + joined(analysis.workload.system, ", ", fact) + "}";
  const auto findings = findings_by_kernel(analysis);
  text += lines("kernels", kernels_by_number(analysis), [&](size_t index) {
    const Kernel& kernel = measured.kernels[index];
    return fmt::format(
        R"({{"kernel": {}, "name": {}, "count": {}, "total_ns": {}, "median_ns": {}, "findings": [{}], "borderline": {}, "metrics": {}}})",
        kernel.number, json_string(kernel.name), kernel.dispatches, number(known_time(kernel.total_ns)),
        number(known_time(kernel.median_ns)),
        joined(findings[index], ", ", [](const Finding* finding) { return json_string(finding->id); }),
        strings(borderline_ids(analysis, index)), metrics(analysis, kernel.values));
  });
  return text + lines("dispatches", measured.dispatches, [&](const counters::Dispatch& dispatch) {
           return fmt::format(R"({{"id": {}, "gpu": {}, "kernel": {}, "duration_ns": {}}})", dispatch.id,
                              dispatch.gpu, measured.kernels[dispatch.kernel].number,
                              number(dispatch.duration_ns));
         });
}

// A spreadsheet would run a cell that starts like a formula.
std::string cell(std::string_view text) {
  std::string safe = printable(text);
  if (trim(safe).find_first_of("=+-@") == 0) safe.insert(0, "'");
  if (safe.find_first_of(",;\"") == std::string::npos) return safe;
  return "\"" + joined(safe, "", [](char byte) { return std::string(byte == '"' ? 2 : 1, byte); }) + "\"";
}

struct CsvRow {
  std::string_view kind;
  std::string id;
  std::string_view key;
  std::string_view name;
  std::optional<double> value;
  std::string unit;
  std::string note;
};

template <class Add>
void add_csv_rows(const Analysis& analysis, Add add) {
  const counters::Measurements& measured = analysis.measurements;
  const counters::Question& question = analysis.question;
  for (const size_t index :
       question.only_lists || question.covers("0") ? kernels_by_number(analysis) : std::vector<size_t>()) {
    const Kernel& kernel = measured.kernels[index];
    const std::string id = std::to_string(kernel.number);
    add({"kernel", id, "count", kernel.name, static_cast<double>(kernel.dispatches), "", ""});
    add({"kernel", id, "total_ns", kernel.name, known_time(kernel.total_ns), "ns", ""});
    add({"kernel", id, "median_ns", kernel.name, known_time(kernel.median_ns), "ns", ""});
  }
  if (question.only_lists) {
    for (const counters::Dispatch& dispatch : measured.dispatches) {
      add({"dispatch", std::to_string(dispatch.id), "duration_ns", measured.kernels[dispatch.kernel].name,
           dispatch.duration_ns, "ns", fmt::format("GPU {}", dispatch.gpu)});
    }
  } else if (question.covers("1")) {
    for (const auto& [name, value] : analysis.workload.system) add({"system", "", name, "", {}, "", value});
  }
  for (const counters::Block& block : analysis.blocks) {
    for (const counters::MetricTable& table : block.tables) {
      for (const counters::Metric& metric : table.metrics) {
        const counters::Value value = analysis.value(metric.key);
        add({"metric", metric.id, metric.key, metric.name, value.number,
             unit_name(metric, question.normalisation), value.reason});
      }
    }
  }
  if (analysis.diagnosis.status == counters::Status::kSkipped) return;
  const counters::Diagnosis& diagnosis = analysis.diagnosis;
  const std::string note = diagnosis.reason.empty() ? join(diagnosis.missing, ", ") : diagnosis.reason;
  add({"status", "", "", status_name(diagnosis.status), {}, "", note});
  for (const Finding& finding : diagnosis.findings) {
    const std::string kernel = finding.kernel ? std::to_string(measured.kernels[*finding.kernel].number) : "";
    add({"finding", kernel, finding.id, finding.title, finding.measured, std::string(trim(finding.unit)),
         finding.condition});
    if (finding.kernel) {
      add({"saving", kernel, finding.id, finding.title, std::round(finding.saving_ns), "ns", finding.advice});
    }
  }
  for (const auto& [id, kernels] : diagnosis.borderline) {
    for (const size_t index : kernels) {
      add({"borderline",
           std::to_string(measured.kernels[index].number),
           id,
           "Too close to call",
           {},
           "",
           ""});
    }
  }
}

}  // namespace

std::string render_kernel_json(Analyses analyses) {
  const Analysis& baseline = analyses.front();
  const auto compared = [&](const Analysis& analysis) {
    const auto change = [&](const std::string& key, size_t) {
      return number(change_pct(baseline.value(key).number, analysis.value(key).number));
    };
    return analysis_json(analysis) + ",\n \"change_pct\": " + by_key(analysis, change) + "}";
  };
  return analysis_json(baseline) + lines("compared", analyses.subspan(1), compared) + "}\n";
}

std::string render_kernel_csv(Analyses analyses) {
  std::string text = "path,kind,id,key,name,value,unit,note\n";
  for (const Analysis& analysis : analyses) {
    const std::string path = cell(analysis.question.path.string());
    add_csv_rows(analysis, [&](const CsvRow& row) {
      text += fmt::format("{},{},{},{},{},{},{},{}\n", path, row.kind, row.id, cell(row.key), cell(row.name),
                          digits(row.value, ""), row.unit, cell(row.note));
    });
  }
  return text;
}

}  // namespace strait::report
