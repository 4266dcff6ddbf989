#include "reading/analysis/process_pass.h"

#include <bit>

#include "base/prefetch.h"
#include "reading/analysis/findings/findings.h"
#include "reading/analysis/steps/search.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {
namespace {

#define STRAIT_LIST(name) name,
constexpr std::array kProfileConsumers{STRAIT_PROFILE_CONSUMERS(STRAIT_LIST)};
#undef STRAIT_LIST
constexpr size_t kStepFinder = kProfileConsumers.size() + kDetectors.size();
constexpr size_t kConsumers = kStepFinder + 1;

// The numbers of the steps, and where the run stopped, are the same whatever the window.
bool needs_whole_run(size_t consumer) {
  return consumer == kStepFinder ||
         (consumer < kProfileConsumers.size() && (kProfileConsumers[consumer] == find_whereabouts ||
                                                  kProfileConsumers[consumer] == find_open_requests));
}

}  // namespace

ProcessPass::ProcessPass(const trace::Recording& recording, const trace::Process& process,
                         const PassPlan& plan)
    : pass_{recording, process, plan.window} {
  static_assert(kConsumers <= 8 * sizeof(Route));
  for (size_t i = 0; i < kProfileConsumers.size(); ++i) consumers_[i] = kProfileConsumers[i](pass_);
  for (uint32_t i = 0; plan.with_findings && i < kDetectors.size(); ++i) {
    if (kDetectors[i]->make_consumer == nullptr || first_with_consumer_of(i) != i) continue;
    consumers_[kProfileConsumers.size() + i] = kDetectors[i]->make_consumer(pass_);
  }
  if (plan.steps != nullptr) consumers_[kStepFinder] = plan.steps->make_consumer(pass_);
  if (!plan.window.is_whole()) clipper_ = std::make_unique<trace::Clipper>(plan.window);
}

template <class Visit>
[[gnu::always_inline]] inline void ProcessPass::for_each_in(Route route, Visit visit) const {
  // Unrolled, each virtual call has one target, which the processor predicts.
#pragma GCC unroll 32
  for (size_t i = 0; i < kConsumers; ++i) {
    if ((route >> i & 1U) != 0) visit(*consumers_[i]);
  }
}

[[gnu::noinline]] ProcessPass::Route ProcessPass::learn_route(const trace::Call& call) {
  Route route = 0;
  for (size_t i = 0; i < consumers_.size(); ++i) {
    if (consumers_[i] && consumers_[i]->wants(*call.function)) route |= Route{1} << i;
  }
  in_use_ |= route;
  routes_.resize(std::max<size_t>(routes_.size(), call.point + 1));
  return routes_[call.point] = route;
}

[[gnu::noinline]] void ProcessPass::add_in_window(Route route, const trace::Call& call) {
  const trace::Call* part = clipper_->clip(call);
  for (; route != 0; route &= route - 1) {
    const auto index = static_cast<size_t>(std::countr_zero(route));
    if (const trace::Call* given = needs_whole_run(index) ? &call : part) consumers_[index]->add(*given);
  }
}

void ProcessPass::add(const trace::Call& call) {
  Route route = call.point < routes_.size() ? routes_[call.point] : 0;
  if (route == 0) [[unlikely]] {
    route = learn_route(call);
  }
  pass_.call_is_charged = false;
  if (clipper_) [[unlikely]] {
    return add_in_window(route, call);
  }
  for_each_in(route, [&](Consumer& consumer) { consumer.add(call); });
}

void ProcessPass::finish(const trace::ReadState& state) {
  trace::ReadState of_totals(pass_.process);
  std::vector<format::TotalsCell> totals = trace::read_totals(of_totals);
  if (clipper_) {
    lacks_totals_ = !totals.empty() && pass_.window.end_ns > state.gap_ns;
    totals.clear();
  }
  for (const std::unique_ptr<Consumer>& consumer : consumers_) {
    if (consumer) consumer->finish({state.damaged_chunks + of_totals.damaged_chunks, state.gap_ns, totals});
  }
}

[[gnu::flatten]] void ProcessPass::read(Progress* progress) {
  trace::ProcessReader reader(pass_.process, progress, trace::NoCoreSpans::kDelivered);
  while (const trace::Call* call = reader.next()) add(*call);
  finish(reader.state());
}

void ProcessPass::verify() {
  trace::ReadState state(pass_.process);
  std::vector<uint8_t> payload;
  for (const trace::Thread& thread : pass_.process.threads) {
    for (const trace::Chunk& chunk : thread.chunks) {
      if (state.loader.load(chunk, payload) == nullptr) ++state.damaged_chunks;
    }
  }
  finish(state);
}

size_t ProcessPass::entries() const {
  size_t entries = 0;
  for_each_in(in_use_, [&](const Consumer& consumer) { entries += consumer.entries(); });
  return entries;
}

void ProcessPass::prefetch() const {
  prefetch_items(routes_.data(), routes_.size());
  for_each_in(in_use_, [](const Consumer& consumer) { consumer.prefetch(); });
}

void ProcessPass::merge(Profile& profile, RankProfile& rank, std::vector<Tally>& tallies) {
  if (lacks_totals_) {
    profile.problems.push_back(
        {pass_.process.rank, "the calls after room ran out have no times, so no window includes them"});
  }
  for (size_t i = 0; i < consumers_.size(); ++i) {
    if (!consumers_[i]) continue;
    std::vector<Tally> found;
    consumers_[i]->merge({profile, rank, found});
    for (Tally& tally : found) {
      tally.detector = static_cast<uint32_t>(i - kProfileConsumers.size());
      tally.process = static_cast<uint32_t>(&pass_.process - pass_.recording.processes.data());
      tally.rank = pass_.process.rank;
      if (tally.run_ns == 0) tally.run_ns = pass_.run_ns;
      tallies.push_back(tally);
    }
  }
}

}  // namespace strait::analysis
