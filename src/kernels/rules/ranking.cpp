#include "kernels/rules/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "base/units.h"
#include "kernels/rules/noise.h"
#include "kernels/rules/verdict.h"

namespace strait::counters {
namespace {

constexpr std::string_view kAgreement = "counters that agree with each other";

std::string_view level_of(Place place) {
  constexpr std::array<std::string_view, 6> kLevels{"Kernel", "L1", "Shared", "L2", "Link", "HBM"};
  return kLevels.at(static_cast<size_t>(place));
}

Finding describe(const Cause& cause, size_t kernel) {
  Finding finding;
  finding.id = cause.id;
  finding.level = level_of(cause.place);
  finding.place = cause.place;
  finding.label = cause.label;
  finding.title = cause.title;
  const Test& test = cause.test;
  finding.condition =
      fmt::format("{} {} {}{}", test.quantity, test.at_least ? ">=" : "<=", test.threshold, test.unit);
  finding.threshold = test.threshold;
  finding.unit = test.unit;
  finding.impact = cause.impact;
  finding.advice = cause.advice;
  finding.kernel = kernel;
  return finding;
}

// Without these, finding nothing does not show that there is nothing.
void note_missing(const Signals& signals, std::set<std::string_view>& missing) {
  constexpr std::array<std::pair<Signal, std::string_view>, 4> kEssential{
      {{Signal::kDurationUs, "duration"},
       {Signal::kHbmPct, "share of HBM's peak"},
       {Signal::kComputePct, "compute load"},
       {Signal::kUsedPct, "bytes used"}}};
  for (const auto& [signal, name] : kEssential) {
    if (std::isnan(signals[signal])) missing.insert(name);
  }
}

// The dispatches that one warning is about.
struct Suspects {
  std::set<int64_t> ids;

  void warn(std::string_view text, std::vector<std::string>& warnings) const {
    if (ids.empty()) return;
    const std::string others =
        ids.size() > 1 ? fmt::format(" and {} more", format_count(ids.size() - 1)) : "";
    warnings.push_back(fmt::format("In dispatch {}{}, {}", *ids.begin(), others, text));
  }
};

class Ranking {
 public:
  Ranking(const Measurements& measurements, std::span<const Signals> signals)
      : measurements_(measurements), signals_(signals) {}

  Diagnosis rank(std::vector<std::string>& warnings) {
    std::vector<size_t> usable = usable_dispatches();
    for (const auto group : group_by_work(usable, measurements_, signals_)) add_group(group);
    too_short_.warn("the timestamps span less time than the counted cycles take. The rules leave it out.",
                    warnings);
    differing_.warn(
        "the passes took very different times, so they did not do the same work. The rules leave it out. "
        "Make the program launch the same work each time.",
        warnings);
    outlying_.warn(
        "the timestamps disagree with the counted cycles, or with the dispatches that do the same work. The "
        "rules go by those; the tables and the chart use the timestamps.",
        warnings);
    Diagnosis diagnosis = findings();
    set_status(diagnosis, !usable.empty());
    return diagnosis;
  }

 private:
  struct Entry {
    Finding finding;
    std::vector<size_t> dispatches;  // indexes
  };

  std::vector<size_t> usable_dispatches() {
    std::vector<size_t> usable;
    std::set<size_t> judged_kernels;
    std::set<size_t> contradicted_kernels;
    for (size_t index = 0; index < signals_.size(); ++index) {
      const Dispatch& dispatch = measurements_.dispatches[index];
      note_missing(signals_[index], missing_);
      if (!dispatch.duration_ns || !(signals_[index][Signal::kDurationUs] > 0)) continue;
      // Nothing shows whether the timestamp or the pass of the cycles is the one that is off.
      const bool is_too_short = *dispatch.duration_ns < 1000 * signals_[index][Signal::kLeastDurationUs];
      if (is_too_short || dispatch.passes_differ) {
        (dispatch.passes_differ ? differing_ : too_short_).ids.insert(dispatch.id);
        contradicted_kernels.insert(dispatch.kernel);
      } else {
        usable.push_back(index);
        judged_kernels.insert(dispatch.kernel);
      }
    }
    if (!std::ranges::includes(judged_kernels, contradicted_kernels)) missing_.insert(kAgreement);
    return usable;
  }

  // An outlier counts as a typical dispatch, so that it neither ranks its kernel nor swells a saving.
  double time_of(std::span<const size_t> group, double typical_ns) {
    double total_ns = 0;
    for (const size_t index : group) {
      const Dispatch& dispatch = measurements_.dispatches[index];
      const double duration_ns = dispatch.duration_ns.value_or(0);
      const bool is_outlier = are_far_apart(duration_ns, typical_ns);
      if (is_outlier) outlying_.ids.insert(dispatch.id);
      total_ns += is_outlier ? typical_ns : duration_ns;
    }
    return total_ns;
  }

  void add_group(std::span<const size_t> group) {
    const size_t kernel = measurements_.dispatches[group.front()].kernel;
    const auto [signals, is_contradictory] = typical_signals(group, signals_);
    const double duration_ns = time_of(group, 1000 * signals[Signal::kDurationUs]);
    const Verdict verdict = judge(signals);
    for (const std::string_view id : verdict.borderline) borderline_[id].insert(kernel);
    if (is_contradictory && verdict.hits.empty()) missing_.insert(kAgreement);
    for (const Hit& hit : verdict.hits) {
      const auto [place, is_new] = found_.try_emplace({kernel, hit.cause});
      auto& [finding, dispatches] = place->second;
      if (is_new) finding = describe(*hit.cause, kernel);
      dispatches.insert(dispatches.end(), group.begin(), group.end());
      finding.duration_ns += duration_ns;
      finding.saving_ns += duration_ns * hit.saving;
      // The mean over the dispatches, weighted by their duration.
      finding.measured +=
          (signals[hit.cause->test.signal] - finding.measured) * (duration_ns / finding.duration_ns);
      for (const std::string_view id : hit.merged) {
        if (std::ranges::count(finding.merged, id) == 0) finding.merged.push_back(id);
      }
      any_bottleneck_ = any_bottleneck_ || hit.cause->kind != Kind::kTiny;
    }
  }

  Diagnosis findings() {
    Diagnosis diagnosis;
    diagnosis.missing.assign(missing_.begin(), missing_.end());
    for (auto& [key, entry] : found_) {
      std::ranges::sort(entry.dispatches);
      for (const size_t index : entry.dispatches) {
        entry.finding.dispatches.push_back(measurements_.dispatches[index].id);
      }
      borderline_[entry.finding.id].erase(key.first);
      diagnosis.findings.push_back(std::move(entry.finding));
    }
    std::ranges::stable_sort(diagnosis.findings, [](const Finding& a, const Finding& b) {
      return std::tie(a.saving_ns, a.duration_ns) > std::tie(b.saving_ns, b.duration_ns);
    });
    std::erase_if(borderline_, [](const auto& entry) { return entry.second.empty(); });
    diagnosis.borderline = std::move(borderline_);
    return diagnosis;
  }

  void set_status(Diagnosis& diagnosis, bool any_judged) const {
    diagnosis.status = Status::kInconclusive;
    if (any_bottleneck_) {
      diagnosis.status = Status::kBottlenecks;
    } else if (!any_judged) {
      diagnosis.reason = missing_.contains(kAgreement)
                             ? "the durations contradict each other or the counted cycles"
                             : "no dispatch has a duration, so traffic cannot be weighed";
    } else if (!diagnosis.borderline.empty()) {
      diagnosis.reason = "a rule is within the noise of its threshold";
    } else {
      diagnosis.status = missing_.empty() ? Status::kNoBottlenecks : Status::kPartialData;
    }
  }

  const Measurements& measurements_;
  std::span<const Signals> signals_;
  std::map<std::pair<size_t, const Cause*>, Entry> found_;
  std::map<std::string_view, std::set<size_t>> borderline_;
  std::set<std::string_view> missing_;
  bool any_bottleneck_ = false;
  Suspects too_short_;
  Suspects differing_;
  Suspects outlying_;
};

}  // namespace

Diagnosis rank_causes(const Measurements& measurements, std::span<const Signals> signals,
                      std::vector<std::string>& warnings) {
  return Ranking(measurements, signals).rank(warnings);
}

}  // namespace strait::counters
