// The time of each instrumented function, less that of the functions and traced calls inside it.
#include "reading/analysis/consumer.h"

namespace strait::analysis {
namespace {

bool is_function(const trace::Function* function) {
  return function != nullptr && function->is(format::Operation::kFunction);
}

class SelfTimes final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return !function.is_span && (!function.is_region || is_function(&function));
  }

  // A named range counts as the code of the function that it is in.
  void add(const trace::Call& call) override {
    if (!call.is_on_timeline()) return;
    if (is_function(call.function)) time_of(*call.function) += call.time_ns();
    const std::span<const trace::Call> outer = call.ancestors();
    size_t left = outer.size();
    while (left > 0 && !wants(*outer[left - 1].function)) --left;
    if (left > 0 && is_function(outer[left - 1].function)) {
      time_of(*outer[left - 1].function) -= call.time_ns();
    }
  }

  void merge(const Results& results) override {
    for (size_t index = 0; index < times_ns_.size(); ++index) {
      if (times_ns_[index] > 0) {
        results.rank.self_ns[pass_.recording.functions[index].name] += times_ns_[index];
      }
    }
  }

  [[nodiscard]] size_t entries() const override { return times_ns_.size() / 12; }

 private:
  int64_t& time_of(const trace::Function& function) {
    if (function.index >= times_ns_.size()) times_ns_.resize(function.index + 1);
    return times_ns_[function.index];
  }

  std::vector<int64_t> times_ns_;  // by Function::index
};

}  // namespace

std::unique_ptr<Consumer> sum_self_times(Pass& pass) {
  return std::ranges::any_of(pass.process.functions, is_function) ? std::make_unique<SelfTimes>(pass)
                                                                  : nullptr;
}

}  // namespace strait::analysis
