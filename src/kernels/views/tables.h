// What the text, CSV and JSON views have in common.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/rules/analysis.h"

namespace strait::views {

std::string_view normalisation_name(counters::Normalisation normalisation);  // "per_kernel"
std::string unit_name(const counters::Metric& metric, counters::Normalisation normalisation);

// Indexes into Measurements::kernels, longest kernel first.
std::vector<size_t> kernels_by_number(const counters::Analysis& analysis);
// For each of Measurements::kernels, its findings in order.
std::vector<std::vector<const counters::Finding*>> findings_by_kernel(const counters::Analysis& analysis);

// The ids of the rules that are too close to call for one of Measurements::kernels.
std::vector<std::string_view> borderline_ids(const counters::Analysis& analysis, size_t kernel);
// For a column of the table of kernels. `findings` are that kernel's.
std::string_view top_finding(const counters::Analysis& analysis, size_t kernel,
                             const std::vector<const counters::Finding*>& findings);

// A recording without times has 0 for them.
inline std::optional<double> known_time(double duration_ns) {
  return duration_ns > 0 ? std::optional(duration_ns) : std::nullopt;
}
std::optional<double> change_pct(std::optional<double> baseline, std::optional<double> value);

}  // namespace strait::views
