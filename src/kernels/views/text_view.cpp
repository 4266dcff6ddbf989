#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "kernels/views/chart.h"
#include "kernels/views/guidance.h"
#include "kernels/views/tables.h"
#include "kernels/views/views.h"
#include "reading/report/table.h"

namespace strait::views {
namespace {

using counters::Analysis;
using counters::Block;
using counters::Kernel;
using counters::Metric;
using counters::MetricTable;

std::string time_heading(std::string_view name, const KernelView& view) {
  constexpr std::array kUnits{"ns", "us", "ms", "s"};
  return fmt::format("{} ({})", name, kUnits.at(static_cast<size_t>(view.time_unit)));
}

// Only 0 is shown as 0.
std::string fixed(double value, int decimals) {
  const std::string text = fmt::format("{:.{}f}", value, decimals);
  return value > 0 && parse_number(text) == 0 ? fmt::format("{:.1e}", value) : text;
}

// No dispatch takes no time, so 0 means that it was not recorded.
std::string time(double duration_ns, const KernelView& view) {
  if (duration_ns <= 0) return "n/a";
  if (view.time_unit == TimeUnit::kNanoseconds) return fmt::format("{:.0f}", duration_ns);
  return fixed(duration_ns / std::pow(1000, static_cast<int>(view.time_unit)), view.decimals);
}

std::string kernel_table(const Analysis& analysis, const KernelView& view) {
  const std::vector<Kernel>& kernels = analysis.measurements.kernels;
  const bool lists_all = analysis.question.only_lists;
  const auto findings = findings_by_kernel(analysis);
  const bool has_findings = std::ranges::any_of(findings, [](const auto& list) { return !list.empty(); });
  double total_ns = 0;
  for (const Kernel& kernel : kernels) total_ns += kernel.total_ns;
  std::vector<size_t> order = kernels_by_number(analysis);
  if (!lists_all) order.resize(std::min(order.size(), view.most_kernels));

  report::Table table(">>>>><");
  table.add({"#", "Count", time_heading("Sum", view), time_heading("Median", view), "%",
             has_findings ? "Top finding" : "Kernel", has_findings ? "Kernel" : ""});
  const int name_width = std::max(view.style.columns - (has_findings ? 66 : 46), 14);
  for (const size_t index : order) {
    const Kernel& kernel = kernels[index];
    std::vector<std::string> row{
        std::to_string(kernel.number), std::to_string(kernel.dispatches), time(kernel.total_ns, view),
        time(kernel.median_ns, view),
        kernel.total_ns > 0 ? fmt::format("{:.1f}", 100 * kernel.total_ns / total_ns) : "n/a"};
    if (has_findings) row.emplace_back(top_finding(analysis, index, findings[index]));
    row.push_back(lists_all ? kernel.name : report::shortened(kernel.name, name_width));
    table.add(std::move(row));
  }
  const size_t hidden = kernels.size() - order.size();
  return table.render() + (hidden > 0 ? fmt::format("  {} more; --list-stats shows all.\n", hidden) : "");
}

std::string dispatch_table(const Analysis& analysis, const KernelView& view) {
  report::Table table(">");
  table.add({"Dispatch", "GPU", "Kernel", time_heading("Duration", view)});
  for (const counters::Dispatch& dispatch : analysis.measurements.dispatches) {
    table.add({std::to_string(dispatch.id), std::to_string(dispatch.gpu),
               std::to_string(analysis.measurements.kernels[dispatch.kernel].number),
               time(dispatch.duration_ns.value_or(0), view)});
  }
  return table.render();
}

std::string system_table(const Analysis& analysis) {
  report::Table table("<");
  for (const auto& [name, value] : analysis.workload.system) table.add({name, value});
  return table.render();
}

std::string metric_table(const MetricTable& metrics, Analyses analyses, const KernelView& view) {
  report::Table table("<<" + repeat(">", 2 * static_cast<int>(analyses.size()) - 1) + "<");
  std::vector<std::string> heading{"Id", "Metric", analyses.size() > 1 ? "[1]" : "Value"};
  for (size_t i = 1; i < analyses.size(); ++i) {
    heading.insert(heading.end(), {fmt::format("[{}]", i + 1), "Change"});
  }
  heading.emplace_back("Unit");
  table.add(heading);
  for (const Metric& metric : metrics.metrics) {
    const bool in_gbps = metric.unit == counters::Unit::kBytesPerSecond;
    std::vector<std::string> row{metric.id, metric.name};
    std::string reason;
    for (const Analysis& analysis : analyses) {
      const counters::Value value = analysis.value(metric.key);
      row.push_back(value.number ? fixed(*value.number / (in_gbps ? 1e9 : 1), view.decimals) : "n/a");
      if (reason.empty()) reason = value.reason;
      if (&analysis == analyses.data()) continue;
      const std::optional<double> change = change_pct(analyses[0].value(metric.key).number, value.number);
      row.push_back(change ? fmt::format("{:+.1f}%", *change) : "");
    }
    row.push_back(in_gbps ? "GB/s" : unit_name(metric, analyses[0].question.normalisation));
    row.push_back(reason);
    table.add(std::move(row));
  }
  return fmt::format("{} {}\n{}", metrics.id, metrics.name, table.render());
}

// Sections, with an empty line between them.
class Page {
 public:
  Page(Analyses analyses, const KernelView& view) : analyses_(analyses), view_(view) {}

  std::string render() {
    const Analysis& first = analyses_.front();
    for_each("", [](const Analysis& analysis) {
      return fmt::format("{} ({}), {}\n", printable(analysis.workload.model), analysis.workload.architecture,
                         format_count(analysis.measurements.dispatches.size()) +
                             (analysis.measurements.dispatches.size() == 1 ? " dispatch" : " dispatches"));
    });
    if (first.question.only_lists) {
      for_each("Kernels", [&](const Analysis& analysis) { return kernel_table(analysis, view_); });
      for_each("Dispatches", [&](const Analysis& analysis) { return dispatch_table(analysis, view_); });
    }
    for (const Block& block : first.blocks) add_block(block);
    return text_;
  }

 private:
  void add(const std::string& section) {
    if (!section.empty()) text_ += (text_.empty() ? "" : "\n") + section;
  }

  template <class Render>
  void for_each(const std::string& heading, Render render_one) {
    for (size_t i = 0; i < analyses_.size(); ++i) {
      const std::string body = render_one(analyses_[i]);
      std::string title = heading;
      if (analyses_.size() > 1) {
        title += fmt::format(" [{}] {}", i + 1, printable(analyses_[i].question.path.string()));
      }
      if (!body.empty()) add(title.empty() ? body : std::string(trim(title)) + "\n" + body);
    }
  }

  void add_guidance() {
    for_each("", [&](const Analysis& analysis) { return render_guidance(analysis, view_.style); });
  }

  void add_tables(const Block& block) {
    add(fmt::format("{}. {}\n", block.id, block.name));
    for (const MetricTable& table : block.tables) add(metric_table(table, analyses_, view_));
  }

  // The diagnosis goes under the chart. `-b 3 30` asks for just these two, as it does upstream.
  void add_block(const Block& block) {
    const counters::Question& question = analyses_.front().question;
    const std::string heading = fmt::format("{}. {}", block.id, block.name);
    if (block.id == "0") {
      for_each(heading, [&](const Analysis& analysis) { return kernel_table(analysis, view_); });
    } else if (block.id == "3" && question.covers("3")) {
      if (analyses_.size() == 1) {
        add(fmt::format("3. Memory Chart (Normalization: {})\n{}", normalisation_name(question.normalisation),
                        draw_chart(fill_chart(analyses_.front()), view_.style)));
      } else {
        add_tables(block);
      }
      add_guidance();
    } else if (view_.is_brief) {
      return;
    } else if (block.id == "30" && !question.blocks.empty() && question.covers("3") &&
               question.covers("30")) {
      counters::Question named = question;
      std::erase(named.blocks, "30");
      for (const Block& part : counters::select_blocks({block}, named)) add_tables(part);
    } else if (block.id == "1") {
      for_each(heading, system_table);
    } else {
      add_tables(block);
      if (block.id == "30" && !question.covers("3")) add_guidance();
    }
  }

  Analyses analyses_;
  const KernelView& view_;
  std::string text_;
};

}  // namespace

std::string render_kernel_text(Analyses analyses, const KernelView& view) {
  return Page(analyses, view).render();
}

std::string render_catalogue(const std::string& architecture) {
  report::Table table("<");
  for (const Block& block : counters::catalogue(architecture).blocks) {
    table.add({block.id, block.name});
    for (const MetricTable& metrics : block.tables) {
      table.add({metrics.id, metrics.name});
      for (const Metric& metric : metrics.metrics) table.add({metric.id, metric.name, metric.key});
    }
  }
  return table.render("");
}

}  // namespace strait::views
