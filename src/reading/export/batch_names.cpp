#include "reading/export/batch_names.h"

namespace strait::exports {

const std::vector<BatchNames::Work>& BatchNames::add(const trace::Call& event) {
  using format::FieldKind;
  // Far more than a stream can have queued.
  constexpr size_t kMostBatches = size_t{1} << 16U;
  named_.clear();
  const int64_t batch = event.get(FieldKind::kBatch);
  if (event.function->runs_on_gpu()) {
    waiting_.insert({batch, {nullptr, batch, event.get(FieldKind::kGpu), event.start_ns, event.end_ns}});
  } else if (event.has(FieldKind::kGpu) || event.function->has_own_track) {
    // That leaves out the calls that only open and close a group.
    calls_.try_emplace(batch, event.function);
  }
  if (const auto call = calls_.find(batch); call != calls_.end()) {
    const auto [first, last] = waiting_.equal_range(batch);
    for (auto work = first; work != last; ++work) named_.emplace_back(work->second).call = call->second;
    waiting_.erase(first, last);
  }
  if (calls_.size() > kMostBatches) calls_.erase(calls_.begin());
  if (waiting_.size() > kMostBatches) waiting_.erase(waiting_.begin());
  return named_;
}

}  // namespace strait::exports
