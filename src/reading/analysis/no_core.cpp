#include "reading/analysis/no_core.h"

#include "reading/analysis/consumer.h"
#include "reading/analysis/finding.h"
#include "recording/format/no_core.h"

namespace strait::analysis {
namespace {

class NoCoreSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is_span && function.at.has(format::FieldKind::kNoCoreNs);
  }

  void add(const trace::Call& span) override {
    using namespace format::no_core;
    const int64_t time_ns = time_without_core_ns(span);
    const auto count = [&](Position position) {
      return std::clamp<int64_t>(span.values[position], 0, INT32_MAX);
    };
    by_supply_ns_[{process_.text(span.values[kCpus]), count(kCores), count(kThreads), count(kQuotaMillicores),
                   count(kHostCores)}] += time_ns;
    if (span.within == nullptr) outside_calls_ns_[span.thread] += time_ns;
  }

  void merge(const Results& results) override {
    NoCore& sums = results.rank.no_core;
    for (const auto& [thread, time_ns] : outside_calls_ns_) {
      sums.outside_calls_ns = std::max(sums.outside_calls_ns, time_ns);
    }
    for (const auto& [supply, time_ns] : by_supply_ns_) sums.by_supply_ns[supply] += time_ns;
  }

 private:
  std::map<uint32_t, int64_t> outside_calls_ns_;  // by thread
  std::map<CoreSupply, int64_t> by_supply_ns_;
};

}  // namespace

std::unique_ptr<Consumer> sum_time_without_core(Pass& pass) { return std::make_unique<NoCoreSums>(pass); }

bool is_starvation(int64_t lost_ns, int64_t total_ns) { return is_notable(lost_ns / 2, total_ns); }

}  // namespace strait::analysis
