#include "reading/analysis/habits/idle_gpu.h"

#include <algorithm>

#include "reading/analysis/habits/messaging.h"
#include "reading/analysis/no_core.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using Kind = Habit::Kind;

constexpr size_t kBatches = size_t{1} << 14U;
// Only a thread whose calls are not recorded falls this far behind.
constexpr size_t kMostWaitingGaps = size_t{1} << 16U;

uint64_t pair_of(uint32_t high, uint32_t low) { return uint64_t{high} << 32U | low; }

}  // namespace

bool IdleGpu::can_tell(const trace::Process& process) {
  return process.uses(FieldKind::kGridX) && process.dropped.empty() && process.missing_chunks == 0;
}

IdleGpu::IdleGpu(const trace::Recording& recording, const trace::Process& process, Activities& activities)
    : process_(process),
      activities_(activities),
      gaps_(recording, process),
      samples_(recording, process),
      batches_(kBatches) {
  for (uint32_t index = 0; index < process.threads.size(); ++index) {
    indexes_.try_emplace(process.threads[index].tid, index);
  }
  main_index_ = indexes_[process.pid];
}

void IdleGpu::take_gaps(int64_t until_ns) {
  while (const GpuGap* gap = gaps_.next_before(until_ns)) {
    if (gap->communication == nullptr) {
      const auto launcher = indexes_.find(gap->tid);
      const uint32_t index = launcher != indexes_.end() ? launcher->second : main_index_;
      Thread& thread = threads_[index];
      thread.tid = process_.threads[index].tid;
      ++idle_gaps_;
      thread.gaps.emplace_back(gap->start_ns, gap->end_ns);
      if (thread.gaps.size() > kMostWaitingGaps) charge(thread, thread.gaps.front().second, nullptr);
      continue;
    }
    const auto& [batch, caller] = batches_[static_cast<uint64_t>(gap->batch) % kBatches];
    const Place place = batch != 0 && batch == gap->batch ? caller : Place{gap->communication->name};
    const Habit first{.kind = Kind::kExposedKernels, .site = place.site, .function = place.function};
    in_kernels_.try_emplace(pair_of(place.function, place.site), first).first->second.time_ns +=
        gap->end_ns - gap->start_ns;
  }
}

void IdleGpu::charge(Thread& thread, int64_t until_ns, const trace::Call* call, bool is_charged) {
  const Activity activity = call != nullptr ? activities_.of(*call) : Activity::kOwnCode;
  int64_t idle_ns = 0;
  while (!thread.gaps.empty() && thread.gaps.front().first < until_ns) {
    auto& [start_ns, end_ns] = thread.gaps.front();
    idle_ns += std::min(end_ns, until_ns) - start_ns;
    if (activity == Activity::kOwnCode) samples_.count(thread.tid, start_ns, std::min(end_ns, until_ns));
    start_ns = until_ns;
    if (end_ns > until_ns) break;
    thread.gaps.pop_front();
  }
  const int64_t excused_ns = std::min(idle_ns, thread.no_core_ns);
  idle_ns -= excused_ns;
  thread.no_core_ns -= excused_ns;
  // A host that waits for an idle GPU has given it work, which something else holds up.
  if (idle_ns == 0 || is_charged || activity == Activity::kSetUp || activity == Activity::kAwaitGpu) return;

  const Place place =
      call != nullptr && call->site != 0 ? Place{call->function->name, call->site} : thread.last;
  const auto [entry, is_new] =
      on_host_.try_emplace(pair_of(call != nullptr ? call->point + 1 : 0, place.site));
  if (is_new) {
    const bool communicates = activity == Activity::kMessage || activity == Activity::kCollective;
    entry->second = {.kind = communicates ? Kind::kExposedCalls : Kind::kIdleGpu,
                     .activity = activity,
                     .site = place.site,
                     .function = place.function,
                     .subject = call != nullptr ? call->function->name : trace::kEmptyWord};
  }
  entry->second.time_ns += idle_ns;
}

void IdleGpu::add(const trace::Call& call, bool is_charged) {
  const Place place{call.function->name, call.site};
  if (const int64_t batch = call.get(FieldKind::kBatch)) {
    auto& known = batches_[static_cast<uint64_t>(batch) % kBatches];
    if (known.first != batch) known = {batch, place};
  }
  const int64_t end_ns =
      call.empty_polls ? call.start_ns + polling_ns(call.time_ns(), call.span_ns, call.count) : call.end_ns;
  take_gaps(end_ns);
  Thread& thread = threads_[call.thread];
  if (!thread.gaps.empty()) {
    const trace::Call* parent = nullptr;
    for (const trace::Call& outer : call.ancestors()) {
      charge(thread, outer.start_ns, std::exchange(parent, &outer));
    }
    charge(thread, call.start_ns, parent);
    charge(thread, end_ns, &call, is_charged);
  }
  thread.no_core_ns = 0;
  if (call.site != 0) thread.last = activities_.of(call) == Activity::kSetUp ? Place{} : place;
}

void IdleGpu::excuse(const trace::Call& no_core) {
  threads_[no_core.thread].no_core_ns += time_without_core_ns(no_core);
}

void IdleGpu::finish(std::vector<Habit>& habits) {
  take_gaps(INT64_MAX);
  for (auto& [index, thread] : threads_) charge(thread, INT64_MAX, nullptr);
  for (const auto* table : {&on_host_, &in_kernels_}) {
    for (const auto& [key, habit] : *table) habits.push_back(habit);
  }
  habits.push_back({.kind = Kind::kBusyGpu, .time_ns = gaps_.busy_ns(), .count = idle_gaps_});
  samples_.finish(habits);
}

}  // namespace strait::analysis
