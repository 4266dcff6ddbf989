#include "reading/analysis/batches.h"

#include <algorithm>
#include <span>

namespace strait::analysis {
namespace {

using format::FieldKind;

// How many later batches may be reported before one of them, as when its kernel waits for another rank.
constexpr size_t kMostOpenBatches = size_t{1} << 16U;

// By bytes, or by calls if none has any. The shares add up to the whole exactly.
void share(std::span<const Claim> claims, int64_t time_ns) {
  const bool by_bytes =
      std::any_of(claims.begin(), claims.end(), [](const Claim& claim) { return claim.payload_bytes != 0; });
  const auto weight = [&](const Claim& claim) {
    return static_cast<double>(by_bytes ? claim.payload_bytes : claim.count);
  };
  double whole = 0;
  double point_to_point = 0;
  for (const Claim& claim : claims) {
    whole += weight(claim);
    if (claim.is_point_to_point) point_to_point += weight(claim);
  }
  const auto time_of = [&](double part) {
    return static_cast<int64_t>(part / whole * static_cast<double>(time_ns));
  };
  double before = 0;
  for (const Claim& claim : claims) {
    const int64_t own_ns = time_of(before + weight(claim)) - time_of(before);
    before += weight(claim);
    *claim.sums += {.tied = claim.count,
                    .tied_payload_bytes = claim.payload_bytes,
                    .tied_bus_bytes = claim.bus_bytes,
                    .gpu_ns = own_ns,
                    .transfer_ns = claim.is_point_to_point ? time_of(point_to_point) : own_ns};
  }
}

}  // namespace

Batches::Batch* Batches::find(int64_t batch) {
  if (open_.size() > kMostOpenBatches) settle_oldest();
  return batch > last_settled_ ? &open_[batch] : nullptr;
}

void Batches::add_call(int64_t batch, const Claim& claim) {
  Batch* open = find(batch);
  if (open == nullptr) return;
  const auto same = std::find_if(open->claims.begin(), open->claims.end(),
                                 [&](const Claim& other) { return other.sums == claim.sums; });
  if (same == open->claims.end()) return open->claims.push_back(claim);
  same->count += claim.count;
  same->payload_bytes += claim.payload_bytes;
  same->bus_bytes += claim.bus_bytes;
  same->least_copied_bytes += claim.least_copied_bytes;
}

void Batches::add_work(int64_t batch, const trace::Call& span) {
  Batch* open = find(batch);
  if (open == nullptr) return;
  Work& work = open->work[span.get(FieldKind::kGpu)];
  work.time.add(span.start_ns, span.end_ns);
  work.has_kernel |= span.function->is_kernel();
  if (span.get(FieldKind::kFromGpu, format::kHost) != format::kHost) {
    work.copied_bytes += span.volume().sent + span.volume().received;
  }
}

void Batches::settle_oldest() {
  auto oldest = open_.extract(open_.begin());
  last_settled_ = oldest.key();
  auto& [claims, work_by_gpu] = oldest.mapped();
  const auto by_gpu = [](const Claim& a, const Claim& b) { return a.gpu < b.gpu; };
  std::stable_sort(claims.begin(), claims.end(), by_gpu);
  // With one GPU on each side there is no doubt, even if the calls do not know its index.
  const bool one_gpu = work_by_gpu.size() == 1 && !claims.empty() && claims.front().gpu == claims.back().gpu;
  for (auto& [gpu, work] : work_by_gpu) {
    const auto [first, end] =
        one_gpu ? std::pair(claims.begin(), claims.end())
                : std::equal_range(claims.begin(), claims.end(), Claim{nullptr, gpu}, by_gpu);
    const std::span<const Claim> own(first, end);
    uint64_t least_copied_bytes = 0;
    for (const Claim& claim : own) least_copied_bytes += claim.least_copied_bytes;
    if (work.has_kernel || work.copied_bytes >= least_copied_bytes) share(own, work.time.total_ns());
  }
}

void Batches::settle_all() {
  while (!open_.empty()) settle_oldest();
}

}  // namespace strait::analysis
