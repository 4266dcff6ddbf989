#include "kernels/views/tables.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text.h"

namespace strait::views {

std::string_view normalisation_name(counters::Normalisation normalisation) {
  constexpr std::array<std::string_view, 4> kNames{"per_kernel", "per_wave", "per_cycle", "per_second"};
  return kNames.at(static_cast<size_t>(normalisation));
}

std::string unit_name(const counters::Metric& metric, counters::Normalisation normalisation) {
  constexpr std::array<std::string_view, 8> kNames{"%",      "B/s",        "B",         "ns",
                                                   "cycles", "per_second", "per_cycle", ""};
  const std::string name(kNames.at(static_cast<size_t>(metric.unit)));
  return metric.is_normalised ? std::string(trim(name + " " + std::string(normalisation_name(normalisation))))
                              : name;
}

std::vector<size_t> kernels_by_number(const counters::Analysis& analysis) {
  const std::vector<counters::Kernel>& kernels = analysis.measurements.kernels;
  std::vector<size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return kernels[index].number; });
  return order;
}

std::vector<std::vector<const counters::Finding*>> findings_by_kernel(const counters::Analysis& analysis) {
  std::vector<std::vector<const counters::Finding*>> lists(analysis.measurements.kernels.size());
  for (const counters::Finding& finding : analysis.diagnosis.findings) {
    if (finding.kernel) lists[*finding.kernel].push_back(&finding);
  }
  return lists;
}

std::vector<std::string_view> borderline_ids(const counters::Analysis& analysis, size_t kernel) {
  std::vector<std::string_view> ids;
  for (const auto& [id, kernels] : analysis.diagnosis.borderline) {
    if (kernels.contains(kernel)) ids.push_back(id);
  }
  return ids;
}

std::string_view top_finding(const counters::Analysis& analysis, size_t kernel,
                             const std::vector<const counters::Finding*>& findings) {
  if (!findings.empty()) return findings.front()->id;
  return borderline_ids(analysis, kernel).empty() ? "none" : "too close to call";
}

std::optional<double> change_pct(std::optional<double> baseline, std::optional<double> value) {
  if (!baseline || !value) return std::nullopt;
  const double change = *value == *baseline ? 0 : 100 * (*value - *baseline) / *baseline;
  return std::isfinite(change) ? std::optional(change) : std::nullopt;
}

}  // namespace strait::views
