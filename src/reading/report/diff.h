#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/diff.h"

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
  std::optional<Judgement> judgement;
};

std::string render_diff_text(const Comparison& comparison);
// docs/sharing.md lists the keys.
std::string render_diff_json(const Comparison& comparison);

}  // namespace strait::report
