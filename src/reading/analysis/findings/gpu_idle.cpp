// The finding gpu_idle: the GPU waited for the host. There is one for each kind of cause, since a host may
// lose its time to one kind in a great many places.
#include <fmt/core.h>

#include <numeric>

#include "base/units.h"
#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/gpu_waits.h"
#include "reading/analysis/findings/idle_causes.h"
#include "reading/analysis/findings/places.h"
#include "reading/analysis/steps/steps.h"
#include "reading/trace/contexts.h"

namespace strait::analysis {
namespace {

using Kind = Cause::Kind;

// Every program warms up. Only a loss of this size is worth a finding outside the steady steps.
constexpr int64_t kLeastOutsideNs = 10'000'000'000;
constexpr size_t kMostPlaces = 3;

std::string advice_for_host_code(const IdlePlace& place, bool has_samples) {
  const auto activity = static_cast<Activity>(place.activity);
  if (activity == Activity::kAllocate) return "Allocate once, before the loop, or from a pool.";
  if (activity != Activity::kOwnCode) {
    return "Make this call while the GPU has work queued, or on another thread.";
  }
  return std::string(
             "Launch the GPU's work before this host work and synchronise after it, or move it to another "
             "thread or to the GPU.") +
         (has_samples ? "" : " Record with samples to find its line.");
}

std::string advice_for(const IdleCause& cause, bool has_samples) {
  const IdlePlace& place = cause.places.front();
  const bool is_script = place.frame != nullptr && place.frame->is_script;
  switch (cause.kind) {
    case Kind::kDataLoading:
      return "Load batches ahead in more workers (num_workers), and keep them between epochs "
             "(persistent_workers=True). "
             "If they already fill the cores, make a sample cheaper to load.";
    case Kind::kSynchronisation:
      return is_script
                 ? "Keep these values on the GPU, and read them all at once and only every so many steps. "
                   "Calls such as .item(), .cpu(), float() and a test of a tensor make the host wait."
                 : "Wait only where the host needs a result, and queue the next work before that.";
    case Kind::kLaunchOverhead:
      return is_script
                 ? "The kernels are too short for their launches. Use a larger batch, or let the framework "
                   "compile them or capture them in a graph, as torch.compile(mode=\"reduce-overhead\") does."
                 : "The kernels are too short for their launches. Fuse them, or capture them in a graph.";
    case Kind::kPageableCopy:
      return is_script ? "Copy from and to pinned memory without waiting, as with pin_memory=True and "
                         "non_blocking=True."
                       : "Copy from and to pinned memory, asynchronously, on a stream of its own.";
    case Kind::kFileIo:
      return static_cast<Activity>(place.activity) == Activity::kDirectIo
                 ? "Read ahead while the GPU works: on a stream, in a batch or on another thread."
                 : "Do this less often, or on another thread while the GPU works. For a checkpoint, copy the "
                   "state to "
                   "pinned memory and write it from there.";
    case Kind::kCompiling:
      return "Keep the compiler's cache between runs. If new shapes or values make it compile again, pad the "
             "inputs to "
             "a few sizes or mark those sizes as dynamic; TORCH_LOGS=recompiles and "
             "JAX_EXPLAIN_CACHE_MISSES=1 say why.";
    case Kind::kGarbageCollection: return "Call gc.freeze() after start-up, and collect less often.";
    default: return advice_for_host_code(place, has_samples);
  }
}

std::vector<std::string> list_evidence(const Evidence& evidence, const IdleCause& cause) {
  std::vector<std::string> lines;
  for (const IdlePlace& place : std::span(cause.places).first(std::min(cause.places.size(), kMostPlaces))) {
    if (place.time_ns < cause.cost_ns / 20) break;
    lines.push_back(
        fmt::format("For {} the host is {}.", format_duration(place.time_ns), describe(evidence, place)));
  }
  if (lines.size() == 1 && cause.places.front().time_ns > cause.cost_ns / 10 * 9) lines.clear();
  if (cause.kind == Kind::kSynchronisation) {
    lines.emplace_back(
        "Each wait empties the GPU's queue, so the GPU then waits for the launches that follow.");
  } else if (cause.hidden_ns > cause.cost_ns / 5) {
    lines.push_back(
        fmt::format("The GPU could have worked through {} of it, had the host not waited before in {}.",
                    format_duration(cause.hidden_ns),
                    call_at(evidence, {.site = cause.wait.site, .function = cause.wait.function})));
  }
  return lines;
}

// The ranks' causes of one kind in one phase.
struct Case {
  std::map<int64_t, IdleCause> causes;
  std::vector<Tally> tallies;
};

std::optional<Finding> finding_of(const Evidence& evidence, const Clues& clues, const Phase& phase,
                                  const Case& found) {
  Place ranks;
  for (const Tally& tally : found.tallies) ranks.add(tally, tally.time_ns);
  std::optional<Finding> finding = ranks.finding(evidence, "gpu_idle");
  if (!finding || (!phase.is_main && ranks.worst().time_ns < kLeastOutsideNs)) return {};
  const Tally& worst = ranks.worst();
  const IdleCause& cause = found.causes.at(worst.rank);
  const IdlePlace& place = cause.places.front();
  const bool has_code = place.frame != nullptr && place.relation == IdlePlace::Relation::kIn;
  if (finding->function.empty() && has_code) finding->function = place.frame->function;
  finding->cause = {cause.kind, has_code ? *place.frame : trace::Frame{}, cause.cost_ns};
  finding->summary = fmt::format("{} leaves its GPU idle{} for {}, above all {}; that takes {}.",
                                 ranks.who(*finding), phase.when, name_of(cause.kind),
                                 describe(evidence, place), format_duration(finding->cost_ns));
  finding->evidence = list_evidence(evidence, cause);

  if (const Steps* steps = evidence.steps; steps != nullptr && phase.is_main) {
    const int64_t count = steps->count() - steps->warm_up;
    finding->evidence.push_back(fmt::format(
        "Without it a step of rank {} would take {} on average, instead of {}.", worst.rank,
        format_duration(excess(worst.run_ns, cause.cost_ns) / count), format_duration(worst.run_ns / count)));
  } else {
    finding->evidence.push_back(ranks.share());
  }
  if (cause.kind == Kind::kHostCode) {
    int64_t busy_ns = 0;
    for (const Tally& tally : clues.tallies) {
      busy_ns += tally.rank == worst.rank && tally.kind == kBusyGpu ? tally.time_ns : 0;
    }
    finding->evidence.push_back(
        fmt::format("Its GPU computes and copies for {}, and overlap can save no more than that.",
                    format_duration(busy_ns)));
  }
  if (cause.worst.idle_ns != 0) {
    const int64_t middle_ns = std::midpoint(cause.worst.start_ns, cause.worst.end_ns);
    finding->worst = {cause.worst.start_ns, cause.worst.end_ns,
                      evidence.steps != nullptr ? evidence.steps->step_at(middle_ns) : std::nullopt};
  }
  finding->advice = advice_for(cause, !evidence.recording.processes[worst.process].sampled_threads.empty());
  return finding;
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  std::vector<Finding> findings;
  IdleJudge judge(evidence);
  for (const Phase& phase : list_phases(evidence.steps)) {
    std::map<Kind, Case> cases;
    for (const RankProfile& rank : evidence.profile.ranks) {
      for (IdleCause& cause : judge.find_causes(rank, phase.window)) {
        Case& found = cases[cause.kind];
        found.tallies.push_back({.site = cause.places.front().call.site,
                                 .function = cause.places.front().call.function,
                                 .time_ns = cause.cost_ns,
                                 .process = rank.gpu.idleness.begin()->first,
                                 .rank = rank.rank,
                                 .run_ns = time_in(rank, phase.window)});
        found.causes[rank.rank] = std::move(cause);
      }
    }
    for (const auto& [kind, found] : cases) {
      if (std::optional<Finding> finding = finding_of(evidence, clues, phase, found)) {
        findings.push_back(std::move(*finding));
      }
    }
  }
  return findings;
}

}  // namespace

const Detector kGpuIdle{find_gpu_waits, explain};

}  // namespace strait::analysis
