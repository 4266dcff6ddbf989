// Lays the gaps in a process's GPU work beside what its host did.
//
// Threads that feed a GPU mostly take turns, as PyTorch's main thread and autograd's do. So the host is one
// timeline, with the calls of the main thread and of the thread that launched last.
#include "reading/analysis/findings/gpu_waits.h"

#include <deque>
#include <map>
#include <set>

#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/gpu_gaps.h"
#include "reading/analysis/findings/host_timeline.h"
#include "reading/analysis/findings/host_works.h"
#include "reading/analysis/findings/places.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using trace::Call;

// Work is put in order among this many records, or among what is logged during this many calls.
constexpr size_t kWorkWindow = size_t{1} << 16U;
constexpr size_t kCallWindow = size_t{1} << 17U;
// Work is logged several times a second, so a window of calls waits that long too, unless there are too many.
constexpr int64_t kLoggedWithinNs = 1'000'000'000;
constexpr size_t kMostCallWindows = 8;
// The calls of this many batches are remembered, for their kernels.
constexpr size_t kBatches = size_t{1} << 19U;
// Only a host whose calls are not recorded falls this far behind.
constexpr size_t kMostWaitingGaps = size_t{1} << 16U;
// A call to the GPU takes no longer unless it waits, and nor does the way from one launch to the next.
constexpr int64_t kLaunchingNs = 50'000;
// Samples say nothing about the few instructions between two calls.
constexpr int64_t kShortestSampledNs = 2'000;

// A call's number is its Call::point plus 1.
constexpr uint32_t kNoCall = 0;
static_assert(kNoCall == IdleLedger::kNoWait);

bool is_to_gpu(Activity activity) {
  return activity == Activity::kLaunch || activity == Activity::kCopy || activity == Activity::kAwaitGpu;
}

class GpuWaits final : public Consumer {
 public:
  explicit GpuWaits(Pass& pass) : Consumer(pass), gaps_(process_), works_(process_.pid), points_(1) {
    for (const trace::Thread& thread : process_.threads) logged_tids_.insert(thread.tid);
  }

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return !function.is_span || function.runs_on_gpu() || function.at.has(FieldKind::kStack) ||
           function.at.has(FieldKind::kNoCoreNs);
  }

  // Flattened but for what is rare, since it runs for every launch and every kernel.
  [[gnu::flatten]] void add(const Call& call) override {
    if (!call.function->is_span) {
      // A kernel's code is loaded inside its first launch.
      if (call.returned() && (is_outermost(call) || activity_of(*call.function) == Activity::kSetUp)) {
        add_call(call);
      }
    } else if (call.function->runs_on_gpu()) {
      gaps_.add(call, pass_.launched_ns);
      if (gaps_.held() < 2 * kWorkWindow) return;
      gaps_.pass_earliest(kWorkWindow, found_);
      share_gaps(gaps_.known_until_ns());
    } else if (call.is_time_without_core()) {
      if (is_on_timeline(call)) timeline_.excuse(time_without_core_ns(call));
    } else {
      add_sample(call);
    }
  }

  void finish(const Ending& ending) override {
    gaps_.pass_earliest(gaps_.held(), found_);
    share_gaps(INT64_MAX);
    if (ending.damaged_chunks == 0) {
      make_tallies();
      make_idleness();
    }
    timeline_ = {};
    ledger_ = {};
    works_ = HostWorks(0);
    found_.shrink_to_fit();
    batches_ = decltype(batches_)();
  }

  void merge(const Results& results) override {
    results.tallies = std::move(tallies_);
    if (idleness_.works.empty()) return;
    idleness_.run_ns = pass_.run_ns;
    const auto index = static_cast<uint32_t>(&process_ - pass_.recording.processes.data());
    results.rank.gpu.idleness[index] = std::move(idleness_);
  }

  [[nodiscard]] size_t entries() const override {
    return gaps_.held() / 3 + batches_.size() / 6 + points_.size() / 4 + timeline_.entries() +
           works_.entries();
  }

 private:
  struct Point {
    CallPlace place;
    Activity activity = Activity::kOwnCode;
  };

  [[nodiscard]] bool is_on_timeline(const Call& call) const {
    return call.thread == launcher_ || launcher_ == UINT32_MAX ||
           process_.threads[call.thread].tid == process_.pid;
  }

  uint32_t number_of(const Call& call) {
    const uint32_t number = call.point + 1;
    if (number >= points_.size()) points_.resize(number + 1);
    if (points_[number].place.function == trace::kEmptyWord) {
      points_[number] = {{call.function->name, call.site}, activity_of(*call.function)};
    }
    return number;
  }

  // Until then the thread was in the call or the range `inside`. `next` is the call that then began, if any.
  void add_stretch(int64_t end_ns, uint32_t inside, uint32_t next, uint32_t tid) {
    using enum Doing::Kind;
    const int64_t time_ns = end_ns - timeline_.end_ns();
    if (time_ns <= 0) return;
    const Activity activity = points_[inside].activity;
    const uint32_t call = activity == Activity::kOwnCode ? next : inside;
    if (activity == Activity::kAwaitGpu) return timeline_.add_stretch(end_ns, {inside, kWaiting});
    if (time_ns < kLaunchingNs && is_to_gpu(points_[call].activity)) [[likely]] {
      return timeline_.add_stretch(end_ns, {call, kLaunching});
    }
    if (activity == Activity::kSetUp) return timeline_.add_stretch(end_ns, {});
    if (communicates(activity)) return timeline_.add_stretch(end_ns, {inside, kCommunicating});
    add_work(end_ns, inside, next, tid);
  }

  [[gnu::noinline]] void add_work(int64_t end_ns, uint32_t inside, uint32_t next, uint32_t tid) {
    using enum Doing::Kind;
    const int64_t start_ns = timeline_.end_ns();
    const Activity activity = points_[inside].activity;
    const bool is_own = activity == Activity::kOwnCode;
    const uint32_t last = points_[inside].place.site != 0 && !is_own ? inside : last_;
    const uint32_t work = works_.number_of({inside, last, is_own ? next : kNoCall}, end_ns - start_ns);
    if (is_own && end_ns - start_ns >= kShortestSampledNs && !process_.sampled_threads.empty()) {
      works_.await_samples(work, start_ns, end_ns, tid);
    }
    if (activity == Activity::kCopy) ledger_.set_call_of(work, inside);
    const Doing::Kind of_others = activity == Activity::kLaunch ? kLongLaunch : kWorking;
    timeline_.add_stretch(end_ns, {work, activity == Activity::kCopy ? kLongCopy : of_others});
  }

  void add_call(const Call& call) {
    const uint32_t number = number_of(call);
    if (const int64_t batch = call.get(FieldKind::kBatch)) {
      const size_t at = static_cast<uint64_t>(batch) % kBatches;
      if (at >= batches_.size()) batches_.resize(at + 1);
      if (batches_[at].first != batch) batches_[at] = {batch, number};
    }
    const Activity activity = points_[number].activity;
    if (activity == Activity::kLaunch) launcher_ = call.thread;
    if (!is_on_timeline(call)) return;
    const uint32_t tid = process_.threads[call.thread].tid;
    uint32_t parent = kNoCall;
    for (const Call& outer : call.ancestors()) {
      const uint32_t inner = number_of(outer);
      add_stretch(outer.start_ns, std::exchange(parent, inner), outer.function->is_region ? number : inner,
                  tid);
    }
    add_stretch(call.start_ns, parent, number, tid);
    const int64_t end_ns =
        call.empty_polls ? call.start_ns + polling_ns(call.time_ns(), call.span_ns, call.count) : call.end_ns;
    if (!pass_.call_is_charged) {
      add_stretch(end_ns, number, kNoCall, tid);
    } else if (end_ns > timeline_.end_ns()) {
      timeline_.add_stretch(end_ns, {});
    }
    timeline_.end_call();
    if (call.site != 0) last_ = activity == Activity::kSetUp ? kNoCall : number;

    if (++calls_ % kCallWindow == 0) end_window(call.end_ns);
  }

  [[gnu::noinline]] void end_window(int64_t now_ns) {
    window_ends_ns_.push_back(now_ns);
    while (window_ends_ns_.front() < now_ns - kLoggedWithinNs || window_ends_ns_.size() > kMostCallWindows) {
      gaps_.pass_until(window_ends_ns_.front(), found_);
      share_gaps(gaps_.known_until_ns());
      timeline_.fold(gaps_.known_until_ns(), window_ends_ns_.front(), ledger_);
      window_ends_ns_.pop_front();
    }
  }

  [[gnu::noinline]] void add_sample(const Call& call) {
    const std::optional<Sample> sample = read_sample(process_, call);
    if (sample && (sample->tid == process_.pid || logged_tids_.contains(sample->tid))) works_.add(*sample);
  }

  [[gnu::noinline]] void share_gaps(int64_t known_ns) {
    for (const GpuGap& gap : found_) {
      if (gap.communication != trace::kEmptyWord) {
        add_exposed_kernel(gap);
      } else {
        timeline_.add_gap(gap.start_ns, gap.end_ns);
      }
    }
    found_.clear();
    timeline_.charge(known_ns, ledger_);
    if (known_ns != INT64_MAX && timeline_.waiting_gaps() <= kMostWaitingGaps) return;
    add_stretch(timeline_.last_gap_end_ns(), kNoCall, kNoCall, process_.pid);
    timeline_.charge(known_ns, ledger_);
  }

  void add_exposed_kernel(const GpuGap& gap) {
    const size_t at = static_cast<uint64_t>(gap.batch) % kBatches;
    const bool is_known = gap.batch != 0 && at < batches_.size() && batches_[at].first == gap.batch;
    exposed_ns_[is_known ? points_[batches_[at].second].place : CallPlace{gap.communication}] +=
        gap.end_ns - gap.start_ns;
  }

  void make_tallies() {
    for (const auto& [call, time_ns] : ledger_.communicating_ns()) {
      const auto [function, site] = points_[call].place;
      if (time_ns != 0) {
        tallies_.push_back({.kind = kExposedCalls, .site = site, .function = function, .time_ns = time_ns});
      }
    }
    for (const auto& [place, time_ns] : exposed_ns_) {
      tallies_.push_back(
          {.kind = kExposedKernels, .site = place.site, .function = place.function, .time_ns = time_ns});
    }
    tallies_.push_back({.kind = kBusyGpu, .time_ns = gaps_.busy_ns()});
    fold_the_lesser(tallies_);
  }

  void make_idleness() {
    idleness_.works.emplace_back();
    uint32_t latest = IdleLedger::kLaunches;
    for (const auto& [key, account] : ledger_.accounts()) {
      const auto [number, waiting_call] = key;
      if (std::exchange(latest, number) != number) {
        HostWorks::Work& work = works_.works()[number];
        const auto [inside, last, next] = work.calls;
        idleness_.works.push_back({points_[inside].place.function,
                                   static_cast<uint8_t>(points_[inside].activity), points_[last].place,
                                   points_[next].place, work.longest_ns, std::move(work.samples_ns)});
      }
      HostWork& work = idleness_.works.back();
      std::ranges::copy(account.periods, std::back_inserter(work.periods[points_[waiting_call].place]));
      if (account.worst.idle_ns > work.worst.idle_ns) work.worst = account.worst;
    }
    for (size_t call = 0; call < ledger_.launching_ns().size(); ++call) {
      if (const int64_t time_ns = ledger_.launching_ns()[call]) {
        idleness_.launches_ns[points_[call].place] += time_ns;
      }
    }
  }

  GpuGaps gaps_;
  std::vector<GpuGap> found_;  // and not yet shared out
  HostTimeline timeline_;
  HostWorks works_;
  IdleLedger ledger_;
  std::vector<Point> points_;
  std::vector<std::pair<int64_t, uint32_t>> batches_;  // a ring of the latest, each with its first call
  uint32_t launcher_ = UINT32_MAX;                     // the thread of the latest launch
  uint32_t last_ = kNoCall;                            // the latest call that has a site
  std::set<uint32_t> logged_tids_;
  size_t calls_ = 0;
  std::deque<int64_t> window_ends_ns_;

  std::map<CallPlace, int64_t> exposed_ns_;
  std::vector<Tally> tallies_;
  GpuIdleness idleness_;
};

}  // namespace

// Not without kernels, nor when some may have been lost.
std::unique_ptr<Consumer> find_gpu_waits(Pass& pass) {
  const trace::Process& process = pass.process;
  const bool can_tell =
      process.uses(FieldKind::kGridX) && process.dropped.empty() && process.missing_chunks == 0;
  return can_tell ? std::make_unique<GpuWaits>(pass) : nullptr;
}

}  // namespace strait::analysis
