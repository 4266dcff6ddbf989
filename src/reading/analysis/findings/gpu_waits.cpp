// Shares the gaps in a process's GPU work among what the launching threads did meanwhile.
#include "reading/analysis/findings/gpu_waits.h"

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "reading/analysis/findings/gpu_gaps.h"
#include "reading/analysis/findings/host_timeline.h"
#include "reading/analysis/findings/places.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using trace::Call;

// Work is put in order among this many records, or among what is logged during this many calls or samples.
constexpr size_t kWorkWindow = size_t{1} << 16U;
constexpr size_t kCallWindow = size_t{1} << 17U;
constexpr size_t kSampleWindow = size_t{1} << 15U;
// Work is logged several times a second, so a window of calls waits that long too, unless there are too many.
constexpr int64_t kLoggedWithinNs = 1'000'000'000;
constexpr size_t kMostCallWindows = 8;
// The calls of this many batches are remembered, for their kernels.
constexpr size_t kBatches = size_t{1} << 19U;
// Only a thread whose calls are not recorded falls this far behind.
constexpr size_t kMostWaitingGaps = size_t{1} << 16U;
constexpr size_t kMostSampledSites = 128;

// Both numbers of a Doing are a Call::point plus 1: the call or region that the thread is in, and its latest
// call that has a site.
constexpr uint32_t kNoCall = 0;
constexpr uint32_t kBlameless = HostTimeline::kSampled - 1;

class GpuWaits final : public Consumer {
 public:
  explicit GpuWaits(Pass& pass) : Consumer(pass), gaps_(process_), points_(1) {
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
      gaps_.add(call);
      if (gaps_.held() < 2 * kWorkWindow) return;
      gaps_.pass_earliest(kWorkWindow, found_);
      share_gaps(gaps_.known_until_ns());
    } else if (call.is_time_without_core()) {
      thread_of(call).timeline.excuse(time_without_core_ns(call));
    } else {
      add_sample(call);
    }
  }

  void finish(const Ending& ending) override {
    gaps_.pass_earliest(gaps_.held(), found_);
    share_gaps(INT64_MAX);
    if (ending.damaged_chunks == 0) make_tallies();
    threads_.clear();
    found_.shrink_to_fit();
    batches_ = decltype(batches_)();
  }

  void merge(const Results& results) override { results.tallies = std::move(tallies_); }

  [[nodiscard]] size_t entries() const override {
    size_t entries = gaps_.held() / 3 + batches_.size() / 6 + points_.size() / 4;
    for (const auto& [tid, thread] : threads_) entries += thread.timeline.entries();
    return entries;
  }

 private:
  struct Point {
    trace::StringId function = trace::kEmptyWord;
    uint32_t site = 0;
    Activity activity = Activity::kOwnCode;
  };
  struct Thread {
    HostTimeline timeline;
    uint32_t last = kNoCall;  // its latest call that has a site
    size_t samples = 0;
    int64_t window_start_ns = 0;  // of those
  };

  Thread& thread_of(const Call& call) {
    if (call.thread != latest_index_) {
      latest_index_ = call.thread;
      latest_ = &threads_[process_.threads[call.thread].tid];
    }
    return *latest_;
  }

  uint32_t number_of(const Call& call) {
    const uint32_t number = call.point + 1;
    if (number >= points_.size()) points_.resize(number + 1);
    if (points_[number].function == trace::kEmptyWord) {
      points_[number] = {call.function->name, call.site, activity_of(*call.function)};
    }
    return number;
  }

  void add_stretch(Thread& thread, int64_t end_ns, uint32_t number) {
    const Point& point = points_[number];
    const uint32_t where = point.site != 0 ? number : thread.last;
    thread.timeline.add_stretch(end_ns,
                                {number, where & Doing::kMostWhere, point.activity == Activity::kOwnCode});
  }

  void add_call(const Call& call) {
    const uint32_t number = number_of(call);
    if (const int64_t batch = call.get(FieldKind::kBatch)) {
      const size_t at = static_cast<uint64_t>(batch) % kBatches;
      if (at >= batches_.size()) batches_.resize(at + 1);
      if (batches_[at].first != batch) batches_[at] = {batch, number};
    }
    Thread& thread = thread_of(call);
    uint32_t parent = kNoCall;
    for (const Call& outer : call.ancestors()) {
      add_stretch(thread, outer.start_ns, std::exchange(parent, number_of(outer)));
    }
    add_stretch(thread, call.start_ns, parent);
    const int64_t end_ns =
        call.empty_polls ? call.start_ns + polling_ns(call.time_ns(), call.span_ns, call.count) : call.end_ns;
    if (pass_.call_is_charged) {
      thread.timeline.add_stretch(end_ns, {kBlameless});
    } else {
      add_stretch(thread, end_ns, number);
    }
    thread.timeline.end_call();
    if (call.site != 0) thread.last = points_[number].activity == Activity::kSetUp ? kNoCall : number;

    if (++calls_ % kCallWindow == 0) end_window(call.end_ns);
  }

  [[gnu::noinline]] void end_window(int64_t now_ns) {
    window_ends_ns_.push_back(now_ns);
    while (window_ends_ns_.front() < now_ns - kLoggedWithinNs || window_ends_ns_.size() > kMostCallWindows) {
      give_up_waiting(window_ends_ns_.front());
      for (auto& [tid, thread] : threads_) thread.timeline.fold(window_ends_ns_.front());
      window_ends_ns_.pop_front();
    }
  }

  [[gnu::noinline]] void add_sample(const Call& sample) {
    const auto id = static_cast<uint64_t>(sample.get(FieldKind::kSampledThread));
    if (process_.stacks.empty() || id >= process_.sampled_threads.size()) return;
    if (!logged_tids_.contains(process_.sampled_threads[id].tid)) return;
    Thread& thread = threads_[process_.sampled_threads[id].tid];
    const auto [site, is_new] = sampled_sites_.try_emplace(process_.stack(sample.get(FieldKind::kStack)));
    if (is_new) site->second = site_of(site->first);
    thread.timeline.add_sample(sample.end_ns, sample.get(FieldKind::kSample), site->second);
    if (++thread.samples % kSampleWindow == 0) {
      give_up_waiting(std::exchange(thread.window_start_ns, sample.end_ns));
    }
  }

  // The innermost frame that is not in one of the system's libraries, since that is what can be changed.
  [[nodiscard]] uint32_t site_of(uint32_t innermost) const {
    const trace::Recording& recording = pass_.recording;
    for (uint32_t stack = innermost; stack != 0; stack = recording.stacks[stack].caller) {
      const uint32_t site = recording.stacks[stack].site;
      const std::string& path = recording.modules[recording.sites[site].module].path;
      if (path.starts_with('/') && !path.starts_with("/usr/lib") && !path.starts_with("/lib")) return site;
    }
    return recording.stacks[innermost].site;
  }

  // Work from a thread that has no log is put down to the main one.
  Thread& launcher_of(const GpuGap& gap) {
    for (const uint32_t tid : {gap.tid, process_.pid}) {
      if (logged_tids_.contains(tid)) return threads_[tid];
    }
    return threads_[process_.threads[0].tid];
  }

  // For work that started before then.
  void give_up_waiting(int64_t until_ns) {
    gaps_.pass_until(until_ns, found_);
    share_gaps(gaps_.known_until_ns());
  }

  [[gnu::noinline]] void share_gaps(int64_t known_ns) {
    std::pair<uint32_t, Thread*> launcher;
    for (const GpuGap& gap : found_) {
      if (gap.communication != trace::kEmptyWord) {
        add_exposed_kernel(gap);
      } else {
        if (launcher.second == nullptr || launcher.first != gap.tid) launcher = {gap.tid, &launcher_of(gap)};
        launcher.second->timeline.add_gap(gap.start_ns, gap.end_ns);
        ++idle_gaps_;
      }
    }
    found_.clear();
    for (auto& [tid, thread] : threads_) {
      thread.timeline.charge(known_ns, idle_ns_);
      if (known_ns != INT64_MAX && thread.timeline.waiting_gaps() <= kMostWaitingGaps) continue;
      add_stretch(thread, known_ns, kNoCall);
      thread.timeline.charge(known_ns, idle_ns_);
    }
  }

  void add_exposed_kernel(const GpuGap& gap) {
    const size_t at = static_cast<uint64_t>(gap.batch) % kBatches;
    const bool is_known = gap.batch != 0 && at < batches_.size() && batches_[at].first == gap.batch;
    const Point caller = is_known ? points_[batches_[at].second] : Point{gap.communication};
    exposed_ns_[{caller.function, caller.site}] += gap.end_ns - gap.start_ns;
  }

  void make_tallies() {
    std::vector<Tally> sampled;
    for (const auto& [key, time_ns] : idle_ns_) {
      const Doing doing{static_cast<uint32_t>(key >> 32U), static_cast<uint32_t>(key) & Doing::kMostWhere};
      if (doing.what == HostTimeline::kSampled) {
        sampled.push_back({.kind = kIdleSamples, .site = doing.where, .time_ns = time_ns});
        continue;
      }
      if (doing.what == kBlameless) continue;
      // A host that waits for an idle GPU has given it work, which something else holds up.
      const Activity activity = points_[doing.what].activity;
      if (activity == Activity::kSetUp || activity == Activity::kAwaitGpu) continue;
      tallies_.push_back({.kind = communicates(activity) ? kExposedCalls : kIdleGpu,
                          .site = points_[doing.where].site,
                          .function = points_[doing.where].function,
                          .subject = points_[doing.what].function,
                          .details = {static_cast<int64_t>(activity)},
                          .time_ns = time_ns});
    }
    std::ranges::sort(sampled, {}, [](const Tally& tally) { return std::pair(-tally.time_ns, tally.site); });
    std::copy_n(sampled.begin(), std::min(sampled.size(), kMostSampledSites), std::back_inserter(tallies_));
    for (const auto& [place, time_ns] : exposed_ns_) {
      tallies_.push_back(
          {.kind = kExposedKernels, .site = place.second, .function = place.first, .time_ns = time_ns});
    }
    tallies_.push_back({.kind = kBusyGpu, .time_ns = gaps_.busy_ns(), .count = idle_gaps_});
    fold_the_lesser(tallies_);
  }

  GpuGaps gaps_;
  std::vector<GpuGap> found_;  // and not yet shared out
  std::vector<Point> points_;
  std::vector<std::pair<int64_t, uint32_t>> batches_;  // a ring of the latest, each with its first call
  std::map<uint32_t, Thread> threads_;                 // by tid
  uint32_t latest_index_ = UINT32_MAX;
  Thread* latest_ = nullptr;
  std::set<uint32_t> logged_tids_;
  std::unordered_map<uint32_t, uint32_t> sampled_sites_;  // by stack
  size_t calls_ = 0;
  std::deque<int64_t> window_ends_ns_;

  uint64_t idle_gaps_ = 0;
  IdleTimes idle_ns_;
  std::map<std::pair<trace::StringId, uint32_t>, int64_t> exposed_ns_;  // by function and site
  std::vector<Tally> tallies_;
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
