#include "reading/analysis/habits/explain_idle.h"

#include <fmt/core.h>

#include "base/units.h"
#include "reading/analysis/habits/places.h"

namespace strait::analysis {
namespace {

using Kind = Habit::Kind;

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

std::string doing(const Evidence& evidence, const Habit& idle) {
  if (idle.subject == idle.function && idle.site != 0) return "in " + call_at(evidence, idle);
  const std::string& subject = evidence.recording.strings[idle.subject];
  std::string text = subject.empty() ? "in other calls" : "in " + subject;
  if (idle.activity == Activity::kOwnCode) {
    text = subject.empty() ? "in its own code" : "in \"" + subject + '"';
  }
  return idle.site != 0 ? text + " after " + call_at(evidence, idle) : text;
}

struct Hottest {
  std::string function;
  uint32_t site = 0;
  int64_t time_ns = 0;  // in the whole function
};

Hottest hottest_function(const Evidence& evidence, std::span<const Habit> habits, int64_t rank) {
  std::map<std::string, std::map<uint32_t, int64_t>> sites_ns;
  std::map<std::string, int64_t> functions_ns;
  for (const Habit& habit : habits) {
    if (habit.kind != Kind::kIdleSamples || habit.rank != rank) continue;
    const std::vector<trace::Frame>& frames = evidence.locations[habit.site].frames;
    if (frames.empty()) continue;
    sites_ns[frames.back().function][habit.site] += habit.time_ns;
    functions_ns[frames.back().function] += habit.time_ns;
  }
  if (functions_ns.empty()) return {};
  const auto [function, time_ns] = largest(functions_ns).front();
  return {function, largest(sites_ns[function]).front().first, time_ns};
}

}  // namespace

std::optional<Finding> explain_idle_gpus(const Evidence& evidence, std::span<const Habit> habits) {
  Place place;
  for (const Habit& habit : habits) {
    if (habit.kind == Kind::kIdleGpu) place.add(habit, habit.time_ns);
  }
  std::optional<Finding> finding = place.finding(evidence, "gpu_idle");
  if (!finding) return {};
  const Habit& worst = place.worst();
  Habit gpu{};
  int64_t idle_ns = 0;
  for (const Habit& habit : habits) {
    if (habit.rank == worst.rank && habit.kind == Kind::kBusyGpu) gpu += habit;
    if (habit.rank == worst.rank && habit.kind == Kind::kIdleGpu) idle_ns += habit.time_ns;
  }

  std::map<std::string, int64_t> doings_ns;
  for (const Place::Row& row : place.rows()) doings_ns[doing(evidence, *row.habit)] += row.cost_ns;
  for (const auto& [what, time_ns] : largest(doings_ns)) {
    if (time_ns < finding->cost_ns / 100) break;
    finding->evidence.push_back(fmt::format("For {} the host is {}.", format_duration(time_ns), what));
  }
  finding->evidence.push_back(place.share());
  finding->evidence.push_back(
      fmt::format("Its GPU stops {}. It computes and copies for {}, and overlap can save no more than that.",
                  format_count(gpu.count, "time"), format_duration(gpu.time_ns)));

  std::string where = doing(evidence, worst);
  const bool in_own_code = worst.activity == Activity::kOwnCode;
  const Hottest hottest = hottest_function(evidence, habits, worst.rank);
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
  finding->advice = advice_for(in_own_code && gaps_are_short ? Activity::kLaunch : worst.activity);
  if (in_own_code && !gaps_are_short && hottest.time_ns == 0) {
    finding->advice += " Record with --sampling-realtime to find its line.";
  }
  return finding;
}

}  // namespace strait::analysis
