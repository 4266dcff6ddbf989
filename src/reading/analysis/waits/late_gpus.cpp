#include "reading/analysis/waits/late_gpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/units.h"
#include "reading/analysis/device_readings.h"
#include "reading/analysis/problems.h"

namespace strait::analysis::waits {
namespace {

using format::Paradigm;

// Of how late a rank is, the part that its GPU must explain: where no host code does, and in spite of any.
constexpr int64_t kLeastPercent = 50;
constexpr int64_t kDecisivePercent = 80;

// The higher of two, so that a rank which takes no part does not make another look slow.
template <class Number>
Number median_of(std::vector<Number> numbers) {
  if (numbers.empty()) return {};
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

// One rank's GPU beside the others'.
struct Comparison {
  const RankSummary* summary = nullptr;
  int64_t late_ns = 0;    // as one rank that waits for it sees that
  int64_t excess_ns = 0;  // in kernels
  int64_t own_ns = 0;     // these two for the kernels that others run too, with the same grids
  int64_t others_ns = 0;
};

class GpuExplainer {
 public:
  GpuExplainer(const Evidence& evidence, const Blame& blame) : evidence_(evidence), blame_(blame) {}

  void explain(std::vector<Finding>& findings) {
    const std::set<int64_t> sharing = find_sharing_ranks(evidence_, blame_);
    std::vector<Finding> kept;
    std::map<int64_t, size_t> slow;  // by rank: its finding among those
    for (Finding& finding : findings) {
      const bool is_on_gpu = std::ranges::any_of(blame_.origins, [&](const Origin& origin) {
        return origin.rank >= 0 && origin.call.site == finding.site &&
               function_of(origin).is(Paradigm::kGpuCollectives) &&
               evidence_.recording.strings[function_of(origin).name] == finding.function;
      });
      const Comparison gpu = is_on_gpu && finding.rank >= 0 ? compare(finding.rank) : Comparison{};
      const bool has_host_code = finding.cause && finding.cause->kind != Cause::Kind::kSynchronisation;
      if (gpu.summary == nullptr ||
          scaled(100, gpu.excess_ns, gpu.late_ns) < (has_host_code ? kDecisivePercent : kLeastPercent)) {
        // It waits for a GPU that has no more of its work than of the others', and so for their turns.
        if (is_on_gpu && finding.cause && !has_host_code && sharing.contains(finding.rank)) continue;
        if (is_on_gpu) blame_host(gpu, finding);
        kept.push_back(std::move(finding));
      } else if (const auto [entry, is_new] = slow.try_emplace(finding.rank, kept.size()); is_new) {
        kept.push_back(std::move(finding));
      } else {
        kept[entry->second].cost_ns += finding.cost_ns;
      }
    }
    for (const auto& [rank, index] : slow) blame_gpu(compare(rank), kept[index]);
    findings = std::move(kept);
  }

 private:
  [[nodiscard]] const trace::Function& function_of(const Origin& origin) const {
    return evidence_.recording.functions[origin.call.function];
  }

  // Of `value(summary)` over the other ranks that have one.
  template <class Value>
  [[nodiscard]] auto median_of_others(int64_t rank, Value value) const {
    std::vector<typename std::invoke_result_t<Value, RankSummary>::value_type> values;
    for (const RankSummary& other : blame_.summaries) {
      if (other.rank == rank || other.gpu.matched == 0) continue;
      if (const auto found = value(other)) values.push_back(*found);
    }
    return median_of(std::move(values));
  }

  [[nodiscard]] Comparison compare(int64_t rank) const {
    Comparison gpu;
    // After a restart, a rank has several.
    for (const RankSummary& summary : blame_.summaries) {
      if (summary.rank == rank &&
          (gpu.summary == nullptr || summary.gpu.matched > gpu.summary->gpu.matched)) {
        gpu.summary = &summary;
      }
    }
    if (gpu.summary == nullptr) return gpu;
    const GpuSummary& own = gpu.summary->gpu;
    for (const Origin& origin : blame_.origins) {
      const auto partners = origin.rank == rank ? own.partners.find(origin.call.site) : own.partners.end();
      if (partners != own.partners.end()) gpu.late_ns += origin.direct_ns / partners->second;
    }
    gpu.excess_ns = own.compute_ns - median_of_others(rank, [](const RankSummary& other) {
                      return std::optional(other.gpu.compute_ns);
                    });
    for (const auto& kernel : own.kernels) {
      const int64_t others_ns =
          median_of_others(rank, [&](const RankSummary& other) -> std::optional<int64_t> {
            const auto same = other.gpu.kernels.find(kernel.first);
            if (same == other.gpu.kernels.end()) return {};
            return scaled(same->second.time_ns, static_cast<int64_t>(kernel.second.count),
                          static_cast<int64_t>(same->second.count));
          });
      gpu.others_ns += others_ns;
      gpu.own_ns += others_ns != 0 ? kernel.second.time_ns : 0;
    }
    return gpu;
  }

  [[nodiscard]] std::optional<double> mean_of(const RankSummary& summary, std::string_view key) const {
    const Readings* readings =
        find_readings(evidence_.recording, profile_of(evidence_, summary.rank).gpu, summary.gpu.gpu, key);
    return readings != nullptr ? std::optional(readings->mean()) : std::nullopt;
  }

  void add_clocks(const RankSummary& summary, Finding& finding) const {
    const auto clock_of = [&](const RankSummary& any) { return mean_of(any, "device_clock_gfx"); };
    if (const std::optional<double> clock = clock_of(summary)) {
      finding.evidence.push_back(
          fmt::format("Its clock is {:.0f} MHz on average, and the others' {:.0f} MHz.", *clock,
                      median_of_others(summary.rank, clock_of)));
    }
    const std::optional<double> power = mean_of(summary, "device_throttle_power");
    const std::optional<double> heat = mean_of(summary, "device_throttle_thermal");
    if (!power || !heat) return;
    finding.evidence.push_back(
        *power + *heat == 0
            ? "It was not throttled."
            : fmt::format("It was throttled for power in {:.0f}% of the samples, and for heat in {:.0f}%.",
                          *power, *heat));
  }

  void blame_gpu(const Comparison& gpu, Finding& finding) const {
    if (gpu.summary == nullptr) return;
    const RankSummary& summary = *gpu.summary;
    const bool is_slow = gpu.own_ns - gpu.others_ns > gpu.excess_ns / 2;
    const std::string where = finding.site != 0 ? " at " + evidence_.locations[finding.site].label : "";
    finding.cause.reset();
    finding.summary = fmt::format(
        "Rank {} reaches {}{} late because its GPU {}; the other ranks wait {} for it.", summary.rank,
        finding.function, where, is_slow ? "takes longer over the same kernels" : "has more work",
        format_duration(finding.cost_ns));
    finding.evidence = {fmt::format("Its GPU computes for {}, and the others' for {}.",
                                    format_duration(summary.gpu.compute_ns),
                                    format_duration(summary.gpu.compute_ns - gpu.excess_ns))};
    if (!is_slow) {
      finding.advice = fmt::format(
          "Move GPU work from rank {} to the others: even out the batches, the lengths of their sequences, "
          "or the layers of each stage.",
          summary.rank);
      return;
    }
    finding.evidence.push_back(
        fmt::format("Kernels with the same names and grids take {:.2f} times as long on it.",
                    static_cast<double>(gpu.own_ns) / static_cast<double>(gpu.others_ns)));
    add_clocks(summary, finding);
    finding.advice = fmt::format(
        "Check the cooling and the power limit of {} on {}, and what else runs on it. If the delay stays "
        "with rank {} on another GPU, its kernels have larger inputs.",
        trace::gpu_name(summary.gpu.gpu), profile_of(evidence_, summary.rank).process->host, summary.rank);
  }

  static void blame_host(const Comparison& gpu, Finding& finding) {
    const bool waits = finding.cause && finding.cause->kind == Cause::Kind::kSynchronisation;
    if (gpu.summary != nullptr && gpu.excess_ns < gpu.late_ns / 10 && !waits) {
      finding.evidence.emplace_back("Its host is late: its GPU computes for no longer than the others'.");
    }
    if (finding.cause) return;
    finding.advice = fmt::format(
        "Move work that comes before this call from {} to the others. If that cannot be done, give the "
        "operation a stream of its own, and compute until its result is needed.",
        finding.rank >= 0 ? fmt::format("rank {}", finding.rank) : "the late ranks");
  }

  const Evidence& evidence_;
  const Blame& blame_;
};

}  // namespace

void explain_late_gpus(const Evidence& evidence, const Blame& blame, std::vector<Finding>& findings) {
  GpuExplainer(evidence, blame).explain(findings);
}

const RankProfile& profile_of(const Evidence& evidence, int64_t rank) {
  return *std::ranges::lower_bound(evidence.profile.ranks, rank, {}, &RankProfile::rank);
}

std::set<int64_t> find_sharing_ranks(const Evidence& evidence, const Blame& blame) {
  std::map<std::pair<std::string, int64_t>, std::set<int64_t>> users;
  for (const RankSummary& summary : blame.summaries) {
    if (summary.gpu.gpu >= 0 && summary.gpu.matched != 0) {
      users[{profile_of(evidence, summary.rank).process->host, summary.gpu.gpu}].insert(summary.rank);
    }
  }
  std::set<int64_t> sharing;
  for (const auto& [gpu, ranks] : users) {
    if (ranks.size() > 1) sharing.insert(ranks.begin(), ranks.end());
  }
  return sharing;
}

std::vector<std::string> describe_gpu_unknowns(const Evidence& evidence, const Blame& blame) {
  std::vector<std::string> unknowns;
  uint64_t all = 0;
  uint64_t unmatched = 0;
  for (const RankSummary& summary : blame.summaries) {
    all += summary.gpu.matched + summary.gpu.unmatched;
    unmatched += summary.gpu.unmatched;
  }
  if (unmatched > all / 100) {
    unknowns.push_back(
        fmt::format("Who waited for whom is not known for {} of {} on GPUs. Their kernels were not recorded, "
                    "or cannot be tied to their calls, as with a non-blocking communicator.",
                    format_count(unmatched), format_count(all, "operation")));
  }
  if (const std::set<int64_t> sharing = find_sharing_ranks(evidence, blame); !sharing.empty()) {
    unknowns.push_back(
        fmt::format("{} share a GPU and take turns on it, so their transfers say nothing of the links.",
                    describe_ranks_first(sharing)));
  }
  return unknowns;
}

}  // namespace strait::analysis::waits
