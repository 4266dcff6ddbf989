// Finds the requests that were open where the log of an unfinished process ends.
#include <map>

#include "reading/analysis/consumer.h"

namespace strait::analysis {
namespace {

using format::FieldKind;

class OpenRequests final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override { return !function.is_span; }

  void add(const trace::Call& call) override {
    call.for_each_transfer([&](const trace::Event& event) {
      if (const int64_t id = event.get(FieldKind::kRequest)) {
        open_.insert({id, {&process_, call.function, call.site, event}});
      }
      if (const int64_t id = event.get(FieldKind::kEndedRequest)) open_.erase(id);
    });
  }

  // After a gap, the end of a request may be among what is missing.
  void finish(const Ending& ending) override {
    if (ending.gap_ns != INT64_MAX) open_.clear();
  }

  void merge(const Results& results) override {
    const std::vector<Whereabouts>& whereabouts = results.rank.whereabouts;
    if (whereabouts.empty() || whereabouts.back().process != &process_) return;
    for (const auto& [id, request] : open_) results.rank.open_requests.push_back(request);
  }

  [[nodiscard]] size_t entries() const override { return 2 * open_.size(); }

 private:
  std::map<int64_t, OpenRequest> open_;
};

}  // namespace

std::unique_ptr<Consumer> find_open_requests(Pass& pass) {
  const trace::Process& process = pass.process;
  if (process.finished || process.gap_ns != INT64_MAX || !process.uses(FieldKind::kRequest)) return nullptr;
  return std::make_unique<OpenRequests>(pass);
}

}  // namespace strait::analysis
