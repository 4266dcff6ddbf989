// The finding gpu_idle: the GPU waited for the host. It is one for all places, since a host may lose its time
// in a great many.
#include <fmt/core.h>

#include "base/units.h"
#include "reading/analysis/findings/gpu_waits.h"
#include "reading/analysis/findings/places.h"

namespace strait::analysis {
namespace {

// Gaps this short are what it takes to get from one launch to the next.
constexpr int64_t kLaunchGapNs = 50'000;

const char* advice_for(Activity activity) {
  switch (activity) {
    case Activity::kOwnCode:
      return "Launch the GPU's work before this host work and synchronise after it, or prepare the next "
             "input "
             "on another thread.";
    case Activity::kLaunch:
      return "The kernels are too short for their launches. Fuse them, or capture them in a graph.";
    case Activity::kCopy: return "Copy from and to pinned memory, asynchronously, on a stream of its own.";
    case Activity::kAllocate: return "Allocate once, before the loop, or from a pool.";
    case Activity::kDirectIo:
      return "Read ahead while the GPU works: on a stream, in a batch or on another thread.";
    default: return "Make this call while the GPU has work queued, or on another thread.";
  }
}

std::string doing(const Evidence& evidence, const Tally& idle) {
  if (idle.subject == idle.function && idle.site != 0) return "in " + call_at(evidence, idle);
  const std::string& subject = evidence.recording.strings[idle.subject];
  std::string text = subject.empty() ? "in other calls" : "in " + subject;
  if (activity_in(idle) == Activity::kOwnCode) {
    text = subject.empty() ? "in its own code" : "in \"" + subject + '"';
  }
  return idle.site != 0 ? text + " after " + call_at(evidence, idle) : text;
}

struct Hottest {
  std::string function;
  uint32_t site = 0;
  int64_t time_ns = 0;  // in the whole function
};

Hottest hottest_function(const Evidence& evidence, std::span<const Tally> tallies, int64_t rank) {
  std::map<std::string, std::map<uint32_t, int64_t>> sites_ns;
  std::map<std::string, int64_t> functions_ns;
  for (const Tally& tally : tallies) {
    if (tally.kind != kIdleSamples || tally.rank != rank) continue;
    const std::vector<trace::Frame>& frames = evidence.locations[tally.site].frames;
    sites_ns[frames.back().function][tally.site] += tally.time_ns;
    functions_ns[frames.back().function] += tally.time_ns;
  }
  if (functions_ns.empty()) return {};
  const auto [function, time_ns] = largest(functions_ns).front();
  return {function, largest(sites_ns[function]).front().first, time_ns};
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  Place place;
  for (const Tally& tally : clues.tallies) {
    if (tally.kind == kIdleGpu) place.add(tally, tally.time_ns);
  }
  std::optional<Finding> finding = place.finding(evidence, "gpu_idle");
  if (!finding) return {};
  const Tally& worst = place.worst();
  Tally gpu{};
  int64_t idle_ns = 0;
  for (const Tally& tally : clues.tallies) {
    if (tally.rank == worst.rank && tally.kind == kBusyGpu) gpu += tally;
    if (tally.rank == worst.rank && tally.kind == kIdleGpu) idle_ns += tally.time_ns;
  }

  std::map<std::string, int64_t> doings_ns;
  for (const Place::Row& row : place.rows()) doings_ns[doing(evidence, *row.tally)] += row.cost_ns;
  for (const auto& [what, time_ns] : largest(doings_ns)) {
    if (time_ns < finding->cost_ns / 100) break;
    finding->evidence.push_back(fmt::format("For {} the host is {}.", format_duration(time_ns), what));
  }
  finding->evidence.push_back(place.share());
  finding->evidence.push_back(
      fmt::format("Its GPU stops {}. It computes and copies for {}, and overlap can save no more than that.",
                  format_count(gpu.count, "time"), format_duration(gpu.time_ns)));

  std::string where = doing(evidence, worst);
  const bool in_own_code = activity_in(worst) == Activity::kOwnCode;
  const Hottest hottest = hottest_function(evidence, clues.tallies, worst.rank);
  if (hottest.time_ns != 0) {
    const std::string at =
        fmt::format("in {} at {}", hottest.function, evidence.locations[hottest.site].label);
    finding->evidence.push_back(
        fmt::format("Samples of that time put {} {}.", format_duration(hottest.time_ns), at));
    if (in_own_code && hottest.time_ns >= worst.time_ns / 4) {
      where = at;
      finding->function = hottest.function;
      finding->site = hottest.site;
    }
  }
  finding->summary = fmt::format("{} leaves its GPU idle between kernels, above all {}; that takes {}.",
                                 place.who(*finding), where, format_duration(finding->cost_ns));

  const bool gaps_are_short = idle_ns / kLaunchGapNs < static_cast<int64_t>(gpu.count);
  finding->advice = advice_for(in_own_code && gaps_are_short ? Activity::kLaunch : activity_in(worst));
  if (in_own_code && !gaps_are_short && hottest.time_ns == 0) {
    finding->advice += " Record with --sampling-realtime to find its line.";
  }
  return {*finding};
}

}  // namespace

const Detector kGpuIdle{find_gpu_waits, explain};

}  // namespace strait::analysis
