#include "kernels/formula.h"

#include <algorithm>
#include <cmath>

namespace strait::counters {
namespace {

using Op = Program::Op;

double apply(Op op, double left, double right) {
  switch (op) {
    case Op::kAdd: return left + right;
    case Op::kSubtract: return left - right;
    case Op::kMultiply: return left * right;
    case Op::kDivide: return left / right;
    case Op::kMin: return std::isnan(right) ? right : std::min(left, right);
    case Op::kMax: return std::isnan(right) ? right : std::max(left, right);
    case Op::kFloor: return std::floor(left);
    case Op::kFirst: return std::isnan(left) ? right : left;
    default: return left;
  }
}

}  // namespace

std::vector<size_t> needed_steps(const Program& program, std::span<const size_t> roots, Scope scope) {
  std::vector<bool> needed(program.steps.size());
  for (const size_t root : roots) needed[root] = true;
  std::vector<size_t> steps;
  for (size_t index = needed.size(); index-- > 0;) {
    if (!needed[index]) continue;
    steps.push_back(index);
    const Program::Step& step = program.steps[index];
    if (step.op == Op::kNumber || step.op == Op::kInput) continue;
    if (step.op != Op::kSum || scope == Scope::kDispatch) needed[step.left] = needed[step.right] = true;
  }
  std::ranges::reverse(steps);
  return steps;
}

void run(const Program& program, std::span<const size_t> steps, Scope scope, std::span<const double> inputs,
         std::span<double> values) {
  for (const size_t index : steps) {
    const Program::Step& step = program.steps[index];
    if (step.op == Op::kNumber) {
      values[index] = step.number;
    } else if (step.op == Op::kInput) {
      values[index] = inputs[step.left];
    } else if (step.op != Op::kSum || scope == Scope::kDispatch) {
      const double value = apply(step.op, values[step.left], values[step.right]);
      values[index] = std::isfinite(value) ? value : kUnknown;
    }
  }
}

const std::string& reason(const Program& program, size_t step, std::span<const double> values,
                          std::span<const std::string* const> failures) {
  static const std::string too_large = "the result is too large";
  for (;;) {
    const Program::Step& at = program.steps[step];
    if (at.op == Op::kNumber || at.op == Op::kInput) return at.reason;
    if (at.op == Op::kSum && !failures.empty()) {
      return failures[step] != nullptr ? *failures[step] : too_large;
    }
    if (std::isnan(values[at.left])) {
      step = at.left;
    } else if (std::isnan(values[at.right])) {
      step = at.right;
    } else {
      return at.op == Op::kDivide && values[at.right] == 0 ? at.reason : too_large;
    }
  }
}

}  // namespace strait::counters
