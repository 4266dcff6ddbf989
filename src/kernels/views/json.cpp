// Values have every digit, in the unit that ends a metric's key.
#include <array>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "kernels/views/guidance.h"
#include "kernels/views/tables.h"
#include "kernels/views/views.h"

namespace strait::views {
namespace {

using counters::Analysis;
using counters::Finding;
using counters::Kernel;
using json::Writer;

// An object with the analysis's keys. value_of(key, place) gives the value of each.
template <class ValueOf>
auto by_key(const Analysis& analysis, ValueOf value_of) {
  return json::object([&analysis, value_of](Writer& out) {
    for (const auto& [key, place] : analysis.keys) out.members({{key, value_of(key, place)}});
  });
}

auto metrics(const Analysis& analysis, const std::vector<counters::Value>& values) {
  return by_key(analysis, [&values](const std::string&, size_t place) { return values[place].number; });
}

void write_finding(Writer& out, const Analysis& analysis, const Finding& finding) {
  out.members({{"id", finding.id},
               {"measured", finding.measured},
               {"threshold", finding.threshold},
               {"unit", trim(finding.unit)},
               {"level", finding.level},
               {"summary", finding.title},
               {"condition", finding.condition},
               {"impact", finding.impact}});
  if (!finding.kernel) return;
  out.members({{"advice", finding.advice},
               {"saving_ns", std::round(finding.saving_ns)},
               {"duration_ns", finding.duration_ns},
               {"merged", finding.merged},
               {"kernel", analysis.measurements.kernels[*finding.kernel].number},
               {"dispatches", finding.dispatches}});
}

void write_node(Writer& out, const counters::NodeResult& node) {
  constexpr std::array kStates{"inactive", "active", "indeterminate"};
  out.item(
      {{"id", node.id}, {"state", kStates.at(static_cast<size_t>(node.state))}, {"measured", node.measured}});
}

void list_kernels(Writer& out, const Analysis& analysis) {
  const auto findings = findings_by_kernel(analysis);
  const auto write_id = [](Writer& ids, const Finding* finding) { ids.item(finding->id); };
  for (const size_t index : kernels_by_number(analysis)) {
    const Kernel& kernel = analysis.measurements.kernels[index];
    out.item({{"kernel", kernel.number},
              {"name", kernel.name},
              {"count", kernel.dispatches},
              {"total_ns", known_time(kernel.total_ns)},
              {"median_ns", known_time(kernel.median_ns)},
              {"findings", json::list(findings[index], write_id)},
              {"borderline", borderline_ids(analysis, index)},
              {"metrics", metrics(analysis, kernel.values)}});
  }
}

void write_analysis(Writer& out, const Analysis& analysis) {
  const counters::Measurements& measured = analysis.measurements;
  const counters::Diagnosis& diagnosis = analysis.diagnosis;
  const auto findings = json::lines(diagnosis.findings, [&](Writer& list, const Finding& finding) {
    list.item(json::object([&](Writer& members) { write_finding(members, analysis, finding); }));
  });
  const auto unavailable = json::object([&](Writer& reasons) {
    for (const auto& [key, place] : analysis.keys) {
      if (!measured.values[place].number) reasons.members({{key, measured.values[place].reason}});
    }
  });
  const auto system = json::object([&](Writer& facts) {
    for (const auto& [name, fact] : analysis.workload.system) facts.members({{name, fact}});
  });
  const auto dispatches = json::lines(measured.dispatches, [&](Writer& list, const counters::Dispatch& d) {
    list.item({{"id", d.id},
               {"gpu", d.gpu},
               {"kernel", measured.kernels[d.kernel].number},
               {"duration_ns", d.duration_ns}});
  });
  out.members({{"status", status_name(diagnosis.status)},
               {"rules", analysis.question.rules == counters::RuleSet::kStrait ? "strait" : "reference"},
               {"path", analysis.question.path.string()},
               {"architecture", analysis.workload.architecture},
               {"model", analysis.workload.model},
               {"normalization", normalisation_name(analysis.question.normalisation)}});
  out.member_lines({{"missing", diagnosis.missing},
                    {"warnings", analysis.warnings},
                    {"findings", findings},
                    {"nodes", json::lines(diagnosis.nodes, write_node)},
                    {"metrics", metrics(analysis, measured.values)},
                    {"unavailable", unavailable},
                    {"system", system},
                    {"kernels", json::lines([&](Writer& list) { list_kernels(list, analysis); })},
                    {"dispatches", dispatches}});
}

}  // namespace

std::string render_kernel_json(Analyses analyses) {
  const Analysis& baseline = analyses.front();
  const auto write_compared = [&](Writer& list, const Analysis& analysis) {
    const auto changes = by_key(analysis, [&](const std::string& key, size_t) {
      return change_pct(baseline.value(key).number, analysis.value(key).number);
    });
    list.item(json::object([&](Writer& out) {
      write_analysis(out, analysis);
      out.member_lines({{"change_pct", changes}});
    }));
  };
  const auto document = json::object([&](Writer& out) {
    write_analysis(out, baseline);
    out.member_lines({{"compared", json::lines(analyses.subspan(1), write_compared)}});
  });
  return json::text(document) + '\n';
}

}  // namespace strait::views
