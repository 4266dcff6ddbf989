#include "reading/analysis/transport.h"

#include <algorithm>

#include "reading/analysis/consumer.h"

namespace strait::analysis {
namespace {

using format::Paradigm;

bool can_be_caller(const trace::Function* function) {
  return function != nullptr && !function->is(Paradigm::kTransport) && !function->is_region &&
         !function->hidden;
}

trace::StringId caller_of(const trace::Call& call) {
  const std::span<const trace::Call> outer = call.ancestors();
  const auto caller = std::find_if(outer.rbegin(), outer.rend(), [](const trace::Call& ancestor) {
    return can_be_caller(ancestor.function);
  });
  return caller != outer.rend() ? caller->function->name : trace::kEmptyWord;
}

class OperationSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is(Paradigm::kTransport);
  }

  void add(const trace::Call& call) override {
    const TransportKey own{caller_of(call), call.function->name};
    if (call.returned()) found_[own] += {call.count, call.time_ns()};
    call.for_each_transfer([&](const trace::Event& event) {
      if (!event.function->has_volume) return;
      TransportKey key = own;
      if (event.has(format::FieldKind::kOrigin)) {
        const trace::Function* receive = process_.function(event.get(format::FieldKind::kOrigin));
        const trace::Function* poster = process_.function(event.get(format::FieldRole::kCaller));
        if (receive == nullptr) return;
        key = {can_be_caller(poster) ? poster->name : trace::kEmptyWord, receive->name};
      }
      const format::Volume volume = event.volume();
      found_[key] += {0, 0, volume.sent, volume.received};
    });
  }

  void merge(const Results& results) override {
    for (const auto& [key, sums] : found_) results.rank.transport[key] += sums;
  }

 private:
  Transport found_;
};

}  // namespace

std::unique_ptr<Consumer> sum_transport(Pass& pass) { return std::make_unique<OperationSums>(pass); }

}  // namespace strait::analysis
