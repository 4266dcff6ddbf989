#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "reading/analysis/diff.h"
#include "reading/analysis/scaling.h"

namespace strait::report {

// What a threshold was applied to.
struct Judgement {
  std::optional<std::string> function;  // or else the run's time
  double threshold_pct = 0;
  analysis::Change change;

  [[nodiscard]] bool regressed() const { return change.exceeds(threshold_pct); }
};

struct Comparison {
  analysis::RunTotals before;
  analysis::RunTotals after;
  std::vector<analysis::FunctionChange> functions;
  std::vector<analysis::SampledChange> sampled;
  std::vector<analysis::SampledChange> libraries;
  std::vector<analysis::SampledChange> gpu_lines;
  std::vector<analysis::SampledChange> gpu_operators;
  std::optional<Judgement> judgement;
};

std::string render_text(const Comparison& comparison);
// docs/sharing.md lists the keys.
std::string render_json(const Comparison& comparison);

std::string render_text(const analysis::Scaling& scaling);
std::string render_json(const analysis::Scaling& scaling);

// What the views share.
std::string title_of(const analysis::Scaling& scaling);
std::string label_of(const analysis::RunTotals& run);
void write_totals(json::Writer& out, const analysis::RunTotals& run);

}  // namespace strait::report
