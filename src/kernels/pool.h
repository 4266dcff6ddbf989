// Adds up dispatches for each kernel, and works out formulas over one kernel or all.
//
// A counter may be absent from some dispatches: passes can take turns, or miss a launch. Sums over different
// dispatches must never meet in a ratio. So within a kernel the others stand in for a dispatch that lacks a
// counter, and a kernel that lacks one altogether is left out of the formulas that use it.
#pragma once

#include "kernels/formula.h"

namespace strait::counters {

class Pool {
 public:
  // The program's first `pooled_formulas` are pooled. The others are worked out for each dispatch.
  Pool(const Program& program, size_t pooled_formulas);

  // Kernels are numbered from 0 as they appear. Returns the values of this dispatch.
  std::span<const Value> add(size_t kernel, std::span<const double> inputs);

  std::vector<Value> kernel_values(size_t kernel);
  std::vector<Value> values(std::vector<std::string>& warnings);

 private:
  struct Sum {
    double total = 0;
    uint64_t dispatches = 0;
    const std::string* failure = nullptr;  // of the first dispatch that had no value
  };
  struct KernelSums {
    uint64_t dispatches = 0;
    std::vector<Sum> sums;  // one for each of `sum_steps_`
  };

  void evaluate(std::span<const size_t> kernels);
  std::vector<Value> values_of(std::span<const size_t> kernels);
  void result(size_t step, Scope scope, Value& value) const;
  void warn_of_gaps(std::vector<std::string>& warnings) const;

  const Program& program_;
  std::span<const size_t> pooled_results_;
  std::span<const size_t> dispatch_results_;
  std::vector<size_t> pool_steps_;
  std::vector<size_t> sum_steps_;
  std::vector<size_t> dispatch_steps_;
  std::vector<KernelSums> kernels_;
  std::vector<double> values_;
  std::vector<const std::string*> failures_;
  std::vector<Value> dispatch_values_;
};

}  // namespace strait::counters
