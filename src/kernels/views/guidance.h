// The diagnosis in words.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/rules/analysis.h"
#include "kernels/views/canvas.h"

namespace strait::views {

// The first finding of each title. Many kernels may have the same, and one can stand for the others.
std::vector<const counters::Finding*> distinct_findings(std::span<const counters::Finding> findings);
// The panel shows no more of those than this.
inline constexpr size_t kMostFindings = 5;

std::string_view status_name(counters::Status status);
std::string format_measured(const counters::Finding& finding);  // "39.4%"
// Labels and texts. The kernel's name is cut so that its row fits `width`.
std::vector<std::pair<std::string_view, std::string>> finding_fields(const counters::Analysis& analysis,
                                                                     const counters::Finding& finding,
                                                                     int width);
std::string status_line(const counters::Diagnosis& diagnosis);
// Names the rules that noise could make or unmake. Empty if there are none.
std::string borderline_line(const counters::Analysis& analysis);
// A panel of findings, or a status line. Empty if the rules were not applied.
std::string render_guidance(const counters::Analysis& analysis, const Style& style);

}  // namespace strait::views
