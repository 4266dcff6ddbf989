// Joins the GPU's work with the calls that launched it, and sums it by their sites.
#include <algorithm>
#include <deque>

#include "reading/analysis/consumer.h"
#include "reading/analysis/finding.h"

namespace strait::analysis {
namespace {

using format::FieldKind;

constexpr size_t kMostLaunches = size_t{1} << 17U;
constexpr size_t kMostEarly = 64;
constexpr size_t kMostSites = size_t{1} << 16U;
// The kernels of one graph may go on for this long after the first.
constexpr int64_t kKeptNs = 1'000'000'000;
constexpr size_t kAlwaysKept = 256;

class LaunchedSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.runs_on_gpu() || (!function.is_span && function.at.has(FieldKind::kCorrelation));
  }

  [[gnu::flatten]] void add(const trace::Call& call) override {
    const int64_t correlation = call.get(FieldKind::kCorrelation);
    if (call.function->is_span) {
      add_work(correlation, call);
    } else if (correlation != 0 && call.is_on_timeline()) {
      add_launch({correlation, call.end_ns, sums_at(call)});
    }
  }

  void finish(const Ending& /*ending*/) override {
    for (const Early& early : early_) sums_[{}] += early.work;
    std::erase_if(sums_, [](const auto& entry) { return entry.second.count == 0; });
    launches_ = {};
    by_point_ = decltype(by_point_)();
  }

  void merge(const Results& results) override {
    for (const auto& [site, work] : sums_) results.rank.gpu.launched[site] += work;
  }

  [[nodiscard]] size_t entries() const override { return launches_.size() / 3; }

 private:
  struct Launch {
    int64_t correlation;
    int64_t end_ns;
    Launched* sums;
    int64_t worked_until_ns = INT64_MAX;  // the end of its latest work, once it has any
  };
  // A short kernel, or a blocking copy, ends before its call returns.
  struct Early {
    int64_t correlation;
    Launched work;
  };

  Launched* sums_at(const trace::Call& call) {
    const bool is_main = process_.threads[call.thread].tid == process_.pid;
    if (is_main) main_site_ = call.site;
    const uint32_t main_site = is_main || sums_.size() >= kMostSites ? 0 : main_site_;
    if (call.point >= by_point_.size()) by_point_.resize(call.point + 1);
    auto& [known_main_site, sums] = by_point_[call.point];
    if (sums == nullptr || known_main_site != main_site) {
      known_main_site = main_site;
      sums = &sums_[{call.site, main_site}];
    }
    return sums;
  }

  void add_launch(Launch launch) {
    if (const auto early = launch.correlation <= highest_early_
                               ? std::ranges::find(early_, launch.correlation, &Early::correlation)
                               : early_.end();
        early != early_.end()) {
      *launch.sums += early->work;
      launch.worked_until_ns = launch.end_ns;
      early_.erase(early);
    }
    // Ids have 32 bits, and start again.
    if (!launches_.empty() && launch.correlation < launches_.back().correlation - INT32_MAX) {
      launches_.clear();
    }
    if (launches_.empty() || launches_.back().correlation <= launch.correlation) [[likely]] {
      launches_.push_back(launch);
    } else {
      launches_.insert(std::ranges::upper_bound(launches_, launch.correlation, {}, &Launch::correlation),
                       launch);
    }
    while (launches_.size() > kMostLaunches ||
           (launches_.size() > kAlwaysKept && launches_.front().worked_until_ns < launch.end_ns - kKeptNs)) {
      launches_.pop_front();
      --next_;
    }
  }

  // The first launch that has this id or a later one. Ids grow about evenly, so it starts where that leads.
  [[nodiscard]] size_t search(int64_t correlation) const {
    const int64_t first = launches_.front().correlation;
    const int64_t last = launches_.back().correlation;
    if (correlation <= first) return 0;
    const int64_t size = std::ssize(launches_);
    const int64_t guess =
        std::clamp<int64_t>(scaled(size - 1, correlation - first, last - first), 0, size - 1);
    int64_t low = guess;
    int64_t high = guess;
    for (int64_t step = 1; launches_[low].correlation >= correlation; step *= 2) {
      low = std::max<int64_t>(low - step, 0);
    }
    for (int64_t step = 1; launches_[high].correlation < correlation; step *= 2) {
      high = std::min(high + step, size - 1);
    }
    const auto begin = launches_.begin();
    return std::ranges::lower_bound(begin + low, begin + high, correlation, {}, &Launch::correlation) - begin;
  }

  Launch* find(int64_t correlation) {
    if (launches_.empty() || correlation > launches_.back().correlation) return nullptr;
    // Work mostly ends in the order of its launches.
    if (next_ >= launches_.size() || launches_[next_].correlation != correlation) next_ = search(correlation);
    Launch& launch = launches_[next_++];
    return launch.correlation == correlation ? &launch : nullptr;
  }

  void add_work(int64_t correlation, const trace::Call& span) {
    const Launched work{1, span.time_ns(), pageable_bytes(span)};
    Launch* launch = find(correlation);
    pass_.launched_ns = launch != nullptr ? launch->end_ns : INT64_MAX;
    if (launch != nullptr) {
      *launch->sums += work;
      launch->worked_until_ns = span.end_ns;
    } else if (!early_.empty() && early_.back().correlation == correlation) {
      early_.back().work += work;
    } else {
      early_.push_back({correlation, work});
      highest_early_ = std::max(highest_early_, correlation);
      if (early_.size() <= kMostEarly) return;
      sums_[{}] += early_.front().work;
      early_.pop_front();
    }
  }

  std::map<LaunchSite, Launched> sums_;
  std::vector<std::pair<uint32_t, Launched*>> by_point_;  // with the main thread's site that it is for
  uint32_t main_site_ = 0;
  std::deque<Launch> launches_;  // by correlation
  size_t next_ = 0;              // a guess
  std::deque<Early> early_;
  int64_t highest_early_ = 0;  // a later launch need not search them
};

}  // namespace

std::unique_ptr<Consumer> sum_launched_work(Pass& pass) {
  return pass.process.uses(FieldKind::kStream) ? std::make_unique<LaunchedSums>(pass) : nullptr;
}

}  // namespace strait::analysis
