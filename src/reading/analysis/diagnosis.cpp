#include "reading/analysis/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/analysis/findings/findings.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/process_pass.h"
#include "reading/analysis/shares.h"
#include "reading/analysis/steps/search.h"
#include "reading/analysis/steps/slow_ranks.h"
#include "reading/analysis/waits/blame.h"
#include "reading/analysis/waits/hang.h"
#include "reading/analysis/waits/huge_pages.h"
#include "reading/analysis/waits/late_gpus.h"

namespace strait::analysis {
namespace {

// Below these, a run is not called healthy even if nobody is to blame.
constexpr double kLeastLoadBalance = 0.8;
constexpr double kLeastCommunication = 0.5;

// What the sweeps over all jobs have found. Only the last two are of any use at other workers than the
// leader.
struct Swept {
  waits::Blame blame;
  std::vector<std::pair<waits::Job, waits::SweepResult>> jobs;
  waits::Links links;
  ProcessPasses passes;
};

// For the processes that this worker both sweeps and sums.
void start_passes(const waits::Job& job, const PassPlan& plan, const parallel::Team& team,
                  ProcessPasses& passes) {
  const trace::Recording& recording = *job.recording;
  passes.resize(recording.processes.size());
  for (const trace::Process* process : own_processes(recording, team)) {
    const int32_t member = job.member(process->rank);
    if (member == job.nobody() || job.processes[member] != process) continue;
    if (!team.owns(member, job.processes.size())) continue;
    passes[process - recording.processes.data()] = std::make_unique<ProcessPass>(recording, *process, plan);
  }
}

Swept sweep_jobs(const trace::Recording& recording, std::span<const trace::Location> locations,
                 const PassPlan& plan, bool finds_links, const Console& console, const parallel::Team& team) {
  Progress progress(console, "finding the causes", recording.event_bytes() / team.size);
  Swept swept;
  for (waits::Job& job : waits::list_jobs(recording)) {
    job.window = plan.window;
    start_passes(job, plan, team, swept.passes);
    std::optional<waits::Blamer> blamer;
    if (team.leads()) blamer.emplace(job, locations, swept.blame);
    waits::SweepResult result =
        waits::run({job, waits::Purpose::kWaits, team, &progress, finds_links ? &swept.links : nullptr,
                    blamer ? &*blamer : nullptr, &swept.passes});
    if (blamer) blamer->finish(result.summaries);
    for (waits::RankSummary& summary : result.summaries) summary.history = {};
    swept.jobs.emplace_back(job, std::move(result));
  }
  return swept;
}

TimeSplit split_in(const waits::RankSummary& summary, const trace::Window& part) {
  if (!part.is_whole()) return summary.history.between(part);
  return {summary.end_ns - summary.start_ns, summary.communication_ns, summary.no_core_ns};
}

// One step that takes a good part of the loop, and that has no like as a regular checkpoint would.
const Steps::Slow* find_outlier(const std::optional<Steps>& steps) {
  constexpr int64_t kLeastExcessNs = 100'000'000;
  if (!steps || steps->slow.empty()) return nullptr;
  const std::vector<Steps::Slow>& slow = steps->slow;
  const trace::Window steady = steps->steady();
  const int64_t excess_ns = slow[0].duration_ns - steps->median_ns;
  const bool is_alone = slow.size() == 1 || slow[1].duration_ns - steps->median_ns < excess_ns / 2;
  return is_alone && excess_ns >= std::max(kLeastExcessNs, (steady.end_ns - steady.start_ns) / 4)
             ? slow.data()
             : nullptr;
}

// Whether another job has taken its place: workers that were started again, or any job that still runs.
bool is_superseded(const waits::Job& job, const waits::Job& last) {
  const trace::Process& successor = *last.processes.front();
  const auto has_ended_before = [&](const trace::Process* process) {
    return process->end_ns <= successor.start_ns;
  };
  const bool is_running = !successor.finished && last.recording->end_of(successor) == nullptr;
  return &job != &last && ((successor.is_worker && !job.has_finished) || is_running) &&
         std::ranges::any_of(job.processes, has_ended_before);
}

class Diagnoser {
 public:
  Diagnoser(const Evidence& evidence, const Alignment& alignment, Swept swept, std::vector<Problem>& problems)
      : evidence_(evidence),
        alignment_(alignment),
        window_(evidence.profile.window),
        blame_(std::move(swept.blame)) {
    for (const auto& [job, result] : swept.jobs) {
      if (diagnosis_.hang.lines.empty()) {
        Hang hang = waits::find_hang(evidence_, job, result);
        if (!is_superseded(job, swept.jobs.back().first)) {
          diagnosis_.hang = std::move(hang);
        } else if (!hang.lines.empty()) {
          problems.push_back({-1, "before the last start: " + hang.lines.front()});
        }
      }
      standard_ = job.processes.front()->standard;
      int64_t longest_ns = 0;
      for (const waits::RankSummary& summary : result.summaries) {
        longest_ns = std::max(longest_ns, window_.clamp(summary.end_ns) - window_.clamp(summary.start_ns));
      }
      elapsed_ns_ += longest_ns;
      for (int64_t rank = 0; rank < static_cast<int64_t>(job.members.size()); ++rank) {
        if (job.member(rank) == job.nobody()) absent_.insert(absent_.end(), rank);
      }
    }
  }

  Diagnosis finish(std::vector<Tally> tallies) && {
    for (const waits::RankSummary& summary : blame_.summaries) {
      total_ns_ += split_in(summary, window_).time_ns;
      if (summary.has_gap) with_gaps_.insert(summary.rank);
    }
    if (evidence_.steps != nullptr) add_steps(*evidence_.steps);
    add_ranks();
    const bool is_whole = absent_.empty() && with_gaps_.empty();
    if (is_whole) add_efficiency();
    // The path stays on a rank through a wait whose cause is unknown, and would name the rank that waited.
    if (is_whole && !is_notable(blame_.origins[waits::kUnknownOrigin].cost_ns(), total_ns_)) {
      diagnosis_.critical_path = blame_.critical_path;
    } else {
      blame_.critical_ns.clear();
      for (RankTimes& rank : diagnosis_.ranks) rank.critical_ns = 0;
    }
    diagnosis_.findings = explain_all(evidence_, std::move(tallies), blame_, total_ns_);
    diagnosis_.clock_uncertainty_ns = alignment_.uncertainty_ns;
    add_unknowns();
    add_clock_doubts();
    add_verdict();
    return std::move(diagnosis_);
  }

 private:
  void add_steps(const Steps& steps) {
    diagnosis_.steps = steps;
    diagnosis_.is_of_steady_steps = window_.is_whole() && !blame_.summaries.empty();
    if (diagnosis_.is_of_steady_steps) {
      blame_.critical_ns = waits::narrow(blame_.critical_path, steps.steady());
    }
  }

  [[nodiscard]] std::map<int64_t, RankTimes> useful_times(const trace::Window& part) const {
    std::map<int64_t, RankTimes> ranks;
    for (const waits::RankSummary& summary : blame_.summaries) {
      const TimeSplit split = split_in(summary, part);
      ranks[summary.rank].useful_ns += split.useful_ns();
      ranks[summary.rank].no_core_ns += split.no_core_ns;
    }
    return ranks;
  }

  void add_ranks() {
    std::map<int64_t, RankTimes> ranks = useful_times(window_);
    for (const waits::Origin& origin : blame_.origins) {
      if (origin.rank >= 0) ranks[origin.rank].caused_ns += origin.cost_ns() + origin.uncharged_ns;
    }
    for (const auto& [rank, time_ns] : blame_.critical_ns) ranks[rank].critical_ns = time_ns;
    for (auto& [rank, times] : ranks) {
      times.rank = rank;
      times.waited_ns = blame_.waited_ns[rank];
      diagnosis_.ranks.push_back(times);
    }
  }

  void add_efficiency() {
    const trace::Window part = diagnosis_.is_of_steady_steps ? diagnosis_.steps->steady() : window_;
    const int64_t elapsed_ns = diagnosis_.is_of_steady_steps ? part.end_ns - part.start_ns : elapsed_ns_;
    double work_ns = 0;
    double most_work_ns = 0;
    double most_ns = 0;
    for (const auto& [number, rank] : useful_times(part)) {
      work_ns += static_cast<double>(rank.useful_ns - rank.no_core_ns);
      most_work_ns = std::max(most_work_ns, static_cast<double>(rank.useful_ns - rank.no_core_ns));
      most_ns = std::max(most_ns, static_cast<double>(rank.useful_ns));
    }
    if (most_work_ns <= 0) return;
    const double load_balance = work_ns / static_cast<double>(diagnosis_.ranks.size()) / most_work_ns;
    const double communication = most_ns / static_cast<double>(elapsed_ns);
    diagnosis_.efficiency = {load_balance, communication, load_balance * communication};
  }

  void add_unknowns() {
    std::vector<std::string>& unknowns = diagnosis_.unknowns;
    if (!absent_.empty()) {
      unknowns.push_back(fmt::format(
          "Without a log of {}, nothing is known of the waits that {} or of the efficiency and the critical "
          "path.",
          describe_ranks(absent_), absent_.size() == 1 ? "it had or caused," : "they had or caused,"));
    }
    if (!with_gaps_.empty()) {
      unknowns.push_back(
          fmt::format("Calls of {} are missing (a filter, a pause, the size cap or damage). Later messages "
                      "cannot be matched, "
                      "and the efficiency and the critical path are not known.",
                      describe_ranks(with_gaps_)));
    }
    if (const int64_t lost_ns = blame_.origins[waits::kUnknownOrigin].cost_ns();
        is_notable(lost_ns, total_ns_)) {
      unknowns.push_back(
          fmt::format("{} in {} calls that may have waited cannot be traced to a rank, so the critical path "
                      "is not known.",
                      format_duration(lost_ns), standard_));
    }
    if (const int64_t lost_ns = blame_.origins[waits::kStalledOrigin].cost_ns();
        is_notable(lost_ns, total_ns_)) {
      unknowns.push_back(
          fmt::format("Ranks waited {} for others that were held inside {} for longer than their "
                      "messages explain.",
                      format_duration(lost_ns), standard_));
    }
    std::ranges::move(waits::describe_gpu_unknowns(evidence_, blame_), std::back_inserter(unknowns));
    std::map<std::string, int64_t> other_ns;
    for (const RankProfile& rank : evidence_.profile.ranks) {
      for (const auto& [key, totals] : rank.functions) {
        const bool is_unmatched = evidence_.recording.paradigm_of(key.layer) == format::Paradigm::kGpuPgas;
        if (is_unmatched && evidence_.profile.world_size > 1) {
          other_ns[evidence_.recording.strings[key.layer]] += totals.time_ns;
        }
      }
    }
    for (const auto& [layer, time_ns] : other_ns) {
      unknowns.push_back(
          fmt::format("Who waited for whom is worked out for {}, and not for the {} in {} calls.", standard_,
                      format_duration(time_ns), layer));
    }
  }

  void add_clock_doubts() {
    if (blame_.summaries.empty()) return;
    int64_t waited_ns = 0;
    int64_t count = 0;
    for (const waits::Origin& origin : blame_.origins) {
      if (origin.rank < 0 || !is_notable(origin.cost_ns(), total_ns_)) continue;
      waited_ns += origin.direct_ns;
      count += static_cast<int64_t>(origin.waits);
    }
    if (!alignment_.uncertainty_ns) {
      diagnosis_.unknowns.emplace_back(
          "Messages do not run both ways between all hosts, so nothing bounds how far apart their clocks "
          "are.");
    } else if (*alignment_.uncertainty_ns * count > waited_ns / 10) {
      diagnosis_.unknowns.push_back(
          fmt::format("The clocks may be {} apart, which matters for waits of {} on average.",
                      format_duration(*alignment_.uncertainty_ns), format_duration(waited_ns / count)));
    }
    if (alignment_.backwards_ns != 0) {
      diagnosis_.unknowns.push_back(
          fmt::format("The clocks did not drift evenly: a receive may seem to end {} before its send.",
                      format_duration(alignment_.backwards_ns)));
    }
  }

  void add_verdict() {
    const Profile& profile = evidence_.profile;
    const std::optional<Efficiency>& efficiency = diagnosis_.efficiency;
    const bool is_long = is_notable(total_ns_ / 2, total_ns_);
    const std::string failure = describe_failure(evidence_.recording);
    diagnosis_.has_failed = !failure.empty();
    std::string& verdict = diagnosis_.verdict;
    if (!diagnosis_.hang.lines.empty()) {
      verdict = diagnosis_.hang.lines.front();
    } else if (!failure.empty()) {
      verdict = failure;
    } else if (!diagnosis_.findings.empty()) {
      const size_t count = diagnosis_.findings.size();
      verdict =
          fmt::format("This {} loses time: {}{}.", window_.is_whole() ? "run" : "part of the run",
                      count == 1 ? "there is one finding" : "there are " + format_count(count, "finding"),
                      count == 1 ? "" : ", the costliest first");
    } else if (profile.records == 0 && profile.calls == 0) {
      verdict = "Nothing was recorded that could be judged.";
    } else if (!profile.complete() || profile.totalled != 0 || !diagnosis_.unknowns.empty() ||
               !describe_notices(evidence_.recording).empty()) {
      verdict = "No cause of lost time was found, but not everything is known.";
    } else if (is_long && efficiency && efficiency->load_balance < kLeastLoadBalance) {
      verdict = "No single call is to blame, but the work is uneven: some ranks have much less than others.";
    } else if (is_long && efficiency && efficiency->communication < kLeastCommunication) {
      verdict = "No rank holds the others up, but most of the time is spent inside " + standard_ + ".";
    } else if (const Steps::Slow* slow = find_outlier(diagnosis_.steps)) {
      verdict = fmt::format("No call is to blame, but step {} took {}, where the median is {}.", slow->step,
                            format_duration(slow->duration_ns), format_duration(diagnosis_.steps->median_ns));
    } else {
      diagnosis_.healthy = true;
      verdict = fmt::format("This {} is healthy: no cause of lost time was found.",
                            window_.is_whole() ? "run" : "part of the run");
    }
  }

  const Evidence& evidence_;
  const Alignment& alignment_;
  trace::Window window_;
  waits::Blame blame_;
  std::string standard_ = "MPI";
  std::set<int64_t> absent_;
  std::set<int64_t> with_gaps_;
  int64_t elapsed_ns_ = 0;  // both between MPI_Init and MPI_Finalize
  int64_t total_ns_ = 0;
  Diagnosis diagnosis_;
};

}  // namespace

Examination examine(trace::Recording& recording, std::span<const trace::Location> locations,
                    const Console& console, const parallel::Team& team, const Focus& focus) {
  // A sweep holds a chunk of each rank, and a long run fills the consumers' windows.
  constexpr size_t kRankBytes = size_t{256} << 10U;
  constexpr size_t kWindowBytes = size_t{64} << 20U;
  const bool is_long = recording.event_bytes() > kWindowBytes / 8;
  waits::prefer_huge_pages(
      std::max(recording.processes.size() / team.size * kRankBytes, is_long ? kWindowBytes : 0));
  Alignment alignment = draft_alignment(recording, console, team);
  StepSearch search(recording, locations, focus, team);
  const PassPlan plan{focus.window, true, &search};
  Swept swept = sweep_jobs(recording, locations, plan, alignment.is_draft, console, team);
  if (alignment.is_draft && !confirm_alignment(recording, std::move(swept.links), team, alignment)) {
    swept.passes.clear();
    swept = sweep_jobs(recording, locations, plan, false, console, team);
  }
  Examination result;
  std::vector<Tally> tallies;
  {
    Progress progress(console, "reading the recording", recording.event_bytes() / team.size);
    result.profile = complete_profile(recording, plan, std::move(swept.passes), &progress, team, tallies);
  }
  std::optional<Steps> steps = search.conclude(focus);
  if (!team.leads()) return {};
  if (steps) name_slow_ranks(*steps, swept.blame.summaries, result.profile.ranks.size());
  const Evidence evidence{recording, result.profile, locations, steps ? &*steps : nullptr};
  result.diagnosis =
      Diagnoser(evidence, alignment, std::move(swept), result.profile.problems).finish(std::move(tallies));
  return result;
}

}  // namespace strait::analysis
