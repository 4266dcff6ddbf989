// Values have every digit, in the unit that ends a metric's key.
#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "kernels/views/guidance.h"
#include "kernels/views/tables.h"
#include "kernels/views/views.h"

namespace strait::views {
namespace {

using counters::Analysis;
using counters::Finding;
using counters::Kernel;

std::string digits(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::format("{}", *value) : "";
}

// A spreadsheet would run a cell that starts like a formula.
std::string cell(std::string_view text) {
  std::string safe = printable(text);
  if (trim(safe).find_first_of("=+-@") == 0) safe.insert(0, "'");
  if (safe.find_first_of(",;\"") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char byte : safe) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

struct CsvRow {
  std::string_view kind;
  std::string id;
  std::string_view key;
  std::string_view name;
  std::optional<double> value = {};
  std::string unit = {};
  std::string note = {};
};

template <class Add>
void add_csv_rows(const Analysis& analysis, Add add) {
  const counters::Measurements& measured = analysis.measurements;
  const counters::Question& question = analysis.question;
  for (const size_t index :
       question.only_lists || question.covers("0") ? kernels_by_number(analysis) : std::vector<size_t>()) {
    const Kernel& kernel = measured.kernels[index];
    const std::string id = std::to_string(kernel.number);
    add({"kernel", id, "count", kernel.name, static_cast<double>(kernel.dispatches)});
    add({"kernel", id, "total_ns", kernel.name, known_time(kernel.total_ns), "ns"});
    add({"kernel", id, "median_ns", kernel.name, known_time(kernel.median_ns), "ns"});
  }
  if (question.only_lists) {
    for (const counters::Dispatch& dispatch : measured.dispatches) {
      add({"dispatch", std::to_string(dispatch.id), "duration_ns", measured.kernels[dispatch.kernel].name,
           dispatch.duration_ns, "ns", fmt::format("GPU {}", dispatch.gpu)});
    }
  } else if (question.covers("1")) {
    for (const auto& [name, value] : analysis.workload.system) add({"system", "", name, "", {}, "", value});
  }
  for (const counters::Metric* metric : metrics_of(analysis.blocks)) {
    const counters::Value value = analysis.value(metric->key);
    add({"metric", metric->id, metric->key, metric->name, value.number,
         unit_name(*metric, question.normalisation), value.reason});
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
      add({"borderline", std::to_string(measured.kernels[index].number), id, "Too close to call"});
    }
  }
}

}  // namespace

std::string render_kernel_csv(Analyses analyses) {
  std::string text = "path,kind,id,key,name,value,unit,note\n";
  for (const Analysis& analysis : analyses) {
    const std::string path = cell(analysis.question.path.string());
    add_csv_rows(analysis, [&](const CsvRow& row) {
      text += fmt::format("{},{},{},{},{},{},{},{}\n", path, row.kind, row.id, cell(row.key), cell(row.name),
                          digits(row.value), row.unit, cell(row.note));
    });
  }
  return text;
}

}  // namespace strait::views
