#include "kernels/pool.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/units.h"

namespace strait::counters {
namespace {

constexpr double kNotableClampShare = 0.01;

}  // namespace

Pool::Pool(const Program& program, size_t pooled_formulas)
    : program_(program),
      pooled_results_(std::span(program.results).first(pooled_formulas)),
      dispatch_results_(std::span(program.results).subspan(pooled_formulas)),
      values_(program.steps.size()),
      failures_(program.steps.size()),
      dispatch_values_(dispatch_results_.size()) {
  std::vector<size_t> roots(pooled_results_.begin(), pooled_results_.end());
  for (const Program::Clamp& clamp : program.clamps) roots.insert(roots.end(), {clamp.excess, clamp.minuend});
  pool_steps_ = needed_steps(program, roots, Scope::kPool);
  std::ranges::copy_if(pool_steps_, std::back_inserter(sum_steps_),
                       [&](size_t step) { return program.steps[step].op == Program::Op::kSum; });
  roots = sum_steps_;
  roots.insert(roots.end(), dispatch_results_.begin(), dispatch_results_.end());
  dispatch_steps_ = needed_steps(program, roots, Scope::kDispatch);
}

std::span<const Value> Pool::add(size_t kernel, std::span<const double> inputs) {
  run(program_, dispatch_steps_, Scope::kDispatch, inputs, values_);
  if (kernel == kernels_.size()) kernels_.push_back({0, std::vector<Sum>(sum_steps_.size())});
  ++kernels_[kernel].dispatches;
  for (size_t index = 0; index < sum_steps_.size(); ++index) {
    Sum& sum = kernels_[kernel].sums[index];
    if (const double value = values_[sum_steps_[index]]; !std::isnan(value)) {
      sum.total += value;
      ++sum.dispatches;
    } else if (sum.failure == nullptr) {
      sum.failure = &reason(program_, sum_steps_[index], values_);
    }
  }
  for (size_t index = 0; index < dispatch_values_.size(); ++index) {
    result(dispatch_results_[index], Scope::kDispatch, dispatch_values_[index]);
  }
  return dispatch_values_;
}

void Pool::evaluate(std::span<const size_t> kernels) {
  for (size_t index = 0; index < sum_steps_.size(); ++index) {
    double total = 0;
    const std::string* failure = nullptr;
    for (const size_t kernel : kernels) {
      const Sum& sum = kernels_[kernel].sums[index];
      if (sum.dispatches == 0) {
        failure = sum.failure;
        break;
      }
      total += sum.total *
               (static_cast<double>(kernels_[kernel].dispatches) / static_cast<double>(sum.dispatches));
    }
    values_[sum_steps_[index]] = failure == nullptr && std::isfinite(total) ? total : kUnknown;
    failures_[sum_steps_[index]] = failure;
  }
  run(program_, pool_steps_, Scope::kPool, {}, values_);
}

void Pool::result(size_t step, Scope scope, Value& value) const {
  if (std::isnan(values_[step])) {
    value.number.reset();
    value.reason =
        scope == Scope::kPool ? reason(program_, step, values_, failures_) : reason(program_, step, values_);
  } else {
    value.number = values_[step];
    value.reason.clear();
  }
}

std::vector<Value> Pool::values_of(std::span<const size_t> kernels) {
  evaluate(kernels);
  std::vector<Value> values(pooled_results_.size());
  for (size_t index = 0; index < values.size(); ++index) {
    result(pooled_results_[index], Scope::kPool, values[index]);
  }
  return values;
}

std::vector<Value> Pool::kernel_values(size_t kernel) { return values_of(std::span(&kernel, 1)); }

std::vector<Value> Pool::values(std::vector<std::string>& warnings) {
  std::vector<size_t> all(kernels_.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Value> values = values_of(all);
  for (const Program::Clamp& clamp : program_.clamps) {
    if (values_[clamp.excess] > 0 && values_[clamp.excess] >= kNotableClampShare * values_[clamp.minuend]) {
      warnings.push_back(clamp.text + " is negative for some dispatches, and counts as 0 there. " +
                         "The counters come from runs that differed.");
    }
  }
  warn_of_gaps(warnings);

  std::vector<size_t> uneven;  // the sums that only some kernels have
  for (size_t index = 0; index < sum_steps_.size(); ++index) {
    const auto has = [&](const KernelSums& kernel) { return kernel.sums[index].dispatches != 0; };
    if (std::ranges::any_of(kernels_, has) && !std::ranges::all_of(kernels_, has)) uneven.push_back(index);
  }
  for (size_t index = 0; index < values.size() && !uneven.empty(); ++index) {
    if (values[index].number) continue;
    const std::vector<size_t> steps = needed_steps(program_, pooled_results_.subspan(index, 1), Scope::kPool);
    std::vector<size_t> complete = all;
    for (const size_t sum : uneven) {
      if (!std::ranges::binary_search(steps, sum_steps_[sum])) continue;
      std::erase_if(complete, [&](size_t kernel) { return kernels_[kernel].sums[sum].dispatches == 0; });
    }
    if (complete.empty()) continue;
    evaluate(complete);
    result(pooled_results_[index], Scope::kPool, values[index]);
  }
  return values;
}

void Pool::warn_of_gaps(std::vector<std::string>& warnings) const {
  uint64_t dispatches = 0;
  for (const KernelSums& kernel : kernels_) dispatches += kernel.dispatches;
  for (size_t index = 0; index < sum_steps_.size(); ++index) {
    const Program::Step& operand = program_.steps[program_.steps[sum_steps_[index]].left];
    uint64_t known = 0;
    for (const KernelSums& kernel : kernels_) known += kernel.sums[index].dispatches;
    if (operand.op != Program::Op::kInput || known == 0 || known == dispatches) continue;
    warnings.push_back("Some values are estimates. In " + format_count(dispatches - known) + " of " +
                       format_count(dispatches) + " dispatches " + operand.reason +
                       ". Other dispatches of the same kernel stand in; a kernel with none is left out.");
    return;
  }
}

}  // namespace strait::counters
