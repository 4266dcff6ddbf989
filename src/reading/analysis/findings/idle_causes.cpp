#include "reading/analysis/findings/idle_causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "reading/analysis/causes/manner.h"
#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/idle_ledger.h"
#include "reading/analysis/gpu_lines.h"
#include "reading/analysis/steps/steps.h"
#include "reading/trace/contexts.h"

namespace strait::analysis {
namespace {

using causes::Manner;
using trace::Frame;
using Kind = Cause::Kind;
using Frames = std::span<const Frame* const>;
using Line = std::pair<std::string_view, int>;

// A script takes no longer from one launch to the next.
constexpr int64_t kScriptOverheadNs = 600'000;
// Work on the GPU that is this short on average only prepares a value for the host.
constexpr int64_t kTinyWorkNs = 20'000;

Kind kind_of(Manner manner) {
  switch (manner) {
    case Manner::kFileIo: return Kind::kFileIo;
    case Manner::kGarbageCollection: return Kind::kGarbageCollection;
    case Manner::kDataLoading: return Kind::kDataLoading;
    case Manner::kCompiling: return Kind::kCompiling;
    case Manner::kWaitingForGpu: return Kind::kSynchronisation;
    default: return Kind::kHostCode;
  }
}

// It is a task of its own, whatever calls it makes.
bool is_task(Kind kind) {
  return kind == Kind::kFileIo || kind == Kind::kDataLoading || kind == Kind::kCompiling ||
         kind == Kind::kGarbageCollection;
}

// It costs only what the other causes leave.
bool gives_way(Kind kind) { return kind == Kind::kSynchronisation || kind == Kind::kLaunchOverhead; }

Line line_of(const IdlePlace& place) {
  if (place.frame == nullptr) return {};
  return {place.frame->file.empty() ? place.frame->function : place.frame->file, place.frame->line};
}

// The part of a period that lies in the window, if it is spread evenly.
IdlePeriod clipped(const IdlePeriod& period, const trace::Window& window) {
  const int64_t inside_ns = window.clamp(period.end_ns) - window.clamp(period.start_ns);
  const auto part = [&](int64_t time_ns) {
    return scaled(time_ns, inside_ns, period.end_ns - period.start_ns);
  };
  return {window.clamp(period.start_ns), window.clamp(period.end_ns), part(period.idle_ns),
          part(period.host_ns), part(period.hidden_ns)};
}

}  // namespace

// A part of the idle time.
struct IdleJudge::Share {
  Kind kind;
  IdlePlace place;  // its time is a weight at first, and then the idle time
  bool is_sampled = false;
  bool is_in_framework = false;  // and not in a model or a function of the user's
  int64_t hidden_ns = 0;
  CallPlace wait{};
  IdlePeriod worst{};
  bool is_rare = false;  // and brief
};

const IdleJudge::Verdict& IdleJudge::judge_sample(const Sighted& sighted) {
  const auto [entry, is_new] = samples_.try_emplace({sighted.stack, sighted.is_asleep});
  Verdict& verdict = entry->second;
  if (!is_new) return verdict;
  const trace::Recording& recording = evidence_.recording;
  const std::vector<const Frame*> frames = trace::frames_of(recording, evidence_.locations, sighted.stack);
  const size_t at = trace::find_users_frame(frames);
  const bool is_placed = frames[at]->owner != trace::Owner::kSystem && !is_frameworks(*frames[at]);
  const Frames below = Frames(frames).subspan(is_placed ? at + 1 : 0);
  const Manner manner = causes::judge_conduct(below, sighted.is_asleep).manner;
  verdict.kind = kind_of(manner);
  // A loader calls the user's code back.
  if (causes::judge_conduct(frames, false).manner == Manner::kDataLoading) {
    verdict.kind = Kind::kDataLoading;
  }
  // A thread that runs in the GPU's libraries, outside the traced calls, is not waiting.
  if (manner == Manner::kWaitingForGpu && !sighted.is_asleep) verdict.kind = Kind::kHostCode;
  verdict.is_in_script = std::ranges::any_of(frames, &Frame::is_script);
  verdict.is_in_framework =
      std::ranges::any_of(below, [](const Frame* frame) { return is_frameworks(*frame); });
  verdict.waits_for_threads = manner == Manner::kWaitingForThreads || manner == Manner::kBlocked;
  for (uint32_t stack = sighted.stack; is_placed && stack != 0; stack = recording.stacks[stack].caller) {
    const uint32_t site = recording.stacks[stack].site;
    if (std::ranges::any_of(evidence_.locations[site].frames,
                            [&](const Frame& f) { return &f == frames[at]; })) {
      verdict.place = {.call = {.site = site}, .frame = frames[at]};
    }
  }
  return verdict;
}

const IdleJudge::Verdict& IdleJudge::judge_call(const CallPlace& call) {
  const auto [entry, is_new] = calls_.try_emplace(call);
  Verdict& verdict = entry->second;
  if (!is_new) return verdict;
  const GpuOrigin origin = find_origin(evidence_.recording, evidence_.locations, {call.site});
  verdict.place = {.call = call, .frame = origin.frame};
  verdict.is_direct =
      origin.frame != nullptr && origin.frame->is_script && origin.inner == nullptr && !origin.is_backward;
  const std::vector<const Frame*> frames =
      trace::context_of(evidence_.recording, evidence_.locations, call.site);
  const auto users = std::ranges::find(frames, verdict.place.frame);
  const Kind kind =
      kind_of(causes::judge_conduct({users != frames.end() ? users + 1 : frames.begin(), frames.end()}, false)
                  .manner);
  verdict.kind = is_task(kind) ? kind : Kind::kHostCode;
  verdict.is_in_script = std::ranges::any_of(
      frames, [](const Frame* frame) { return frame->is_script || is_frameworks(*frame); });
  return verdict;
}

// For one rank, and one part of its run.
class IdleJudge::Trial {
 public:
  Trial(IdleJudge& judge, const RankProfile& rank, const trace::Window& part)
      : judge_(judge), part_(part), whole_ns_(time_in(rank, part)) {
    for (const auto& [site, work] : rank.gpu.launched) {
      if (work.pageable_bytes == 0) continue;
      pageable_sites_.insert(site.site);
      if (const IdlePlace& place = judge.judge_call({.site = site.site}).place;
          place.frame != nullptr && place.frame->line != 0) {
        pageable_lines_.insert(line_of(place));
      }
    }
    for (const auto& [process, idleness] : rank.gpu.idleness) {
      for (const HostWork& work : idleness.works) add_work(idleness, work);
    }
    add_tiny_work(rank);
  }

  std::vector<IdleCause> conclude() && {
    join_lines();
    charge_waits();
    std::map<Kind, std::vector<const Share*>> by_kind;
    for (const Share& share : shares_) {
      if (share.place.time_ns > 0) by_kind[share.kind].push_back(&share);
    }
    std::vector<IdleCause> found;
    found.reserve(by_kind.size());
    for (const auto& [kind, shares] : by_kind) found.push_back(sum(kind, shares));
    std::ranges::stable_sort(found, std::greater(), &IdleCause::cost_ns);
    return found;
  }

 private:
  // A line of a script that itself waits for the GPU, with the idle time that this exposes.
  struct WaitingLine {
    CallPlace call;
    int64_t inside_ns = 0;  // the part of the run
    int64_t whole_ns = 0;
  };

  // Of a call that waited for the GPU.
  Share share_of_wait(const CallPlace& call) {
    const Verdict& verdict = judge_.judge_call(call);
    const bool is_pageable =
        pageable_sites_.contains(call.site) || pageable_lines_.contains(line_of(verdict.place));
    const Kind of_others = is_pageable ? Kind::kPageableCopy : Kind::kSynchronisation;
    return {is_task(verdict.kind) ? verdict.kind : of_others, verdict.place};
  }

  Share share_of_launch(const CallPlace& call) {
    const Verdict& verdict = judge_.judge_call(call);
    return {is_task(verdict.kind) ? verdict.kind : Kind::kLaunchOverhead, verdict.place, false,
            verdict.is_direct};
  }

  Share share_of_call(const HostWork& work) {
    const auto activity = static_cast<Activity>(work.activity);
    Share share = activity == Activity::kCopy ? share_of_wait(work.last) : share_of_launch(work.last);
    if (activity == Activity::kLaunch || activity == Activity::kCopy) return share;
    if (activity == Activity::kDirectIo) share.kind = Kind::kFileIo;
    if (activity == Activity::kCompile) share.kind = Kind::kCompiling;
    if (!is_task(share.kind)) share.kind = Kind::kHostCode;
    if (work.subject != work.last.function) share.place.relation = IdlePlace::Relation::kAfter;
    return share;
  }

  Share share_without_samples(const HostWork& work) {
    const Verdict& last = judge_.judge_call(work.last);
    const Verdict& next = judge_.judge_call(work.next);
    if (is_task(last.kind) && last.kind == next.kind) return {last.kind, last.place};
    if (next.is_in_script && work.longest_ns < IdleLedger::kLongWorkNs) return share_of_launch(work.next);
    Share share{Kind::kHostCode, last.place, false,
                next.is_in_script && line_of(last.place) == line_of(next.place)};
    share.place.relation = IdlePlace::Relation::kAfter;
    return share;
  }

  // Another thread's samples count where they have the user's frames. Otherwise the main thread has the line,
  // and the thread that it waits for may still tell the kind.
  std::vector<Share> shares_of_samples(const HostWork& work) {
    int64_t others_ns = 0;
    int64_t placed_ns = 0;
    std::map<Kind, int64_t> others_by_kind_ns;
    for (const auto& [sighted, time_ns] : work.samples_ns) {
      if (sighted.is_main_thread) continue;
      const Verdict& verdict = judge_.judge_sample(sighted);
      others_ns += time_ns;
      placed_ns +=
          verdict.place.frame != nullptr && verdict.place.frame->owner == trace::Owner::kUser ? time_ns : 0;
      others_by_kind_ns[verdict.kind] += time_ns;
    }
    const Kind others_kind = others_ns != 0 ? largest(others_by_kind_ns).front().first : Kind::kHostCode;
    const bool takes_main = 2 * placed_ns <= others_ns;
    std::vector<Share> shares;
    for (const auto& [sighted, time_ns] : work.samples_ns) {
      if (sighted.is_main_thread != takes_main) continue;
      const Verdict& verdict = judge_.judge_sample(sighted);
      Share& share = shares.emplace_back(Share{verdict.kind, verdict.place, true, verdict.is_in_framework});
      if (verdict.waits_for_threads && is_task(others_kind)) share.kind = others_kind;
      const int64_t overhead_ns = verdict.is_in_framework ? IdleLedger::kLongWorkNs : kScriptOverheadNs;
      if (share.kind == Kind::kHostCode && verdict.is_in_script && work.longest_ns < overhead_ns) {
        share.kind = Kind::kLaunchOverhead;
      }
      if (share.place.frame == nullptr) share.place = share_without_samples(work).place;
      share.place.time_ns = time_ns;
    }
    return shares;
  }

  // With their weights.
  std::vector<Share> shares_of(const GpuIdleness& idleness, const HostWork& work) {
    std::vector<Share> shares;
    if (&work == idleness.works.data()) {
      for (const auto& [call, time_ns] : idleness.launches_ns) {
        shares.emplace_back(share_of_launch(call)).place.time_ns = time_ns;
      }
      return shares;
    }
    const bool is_own_code = static_cast<Activity>(work.activity) == Activity::kOwnCode;
    if (is_own_code) shares = shares_of_samples(work);
    if (shares.empty()) {
      shares.emplace_back(is_own_code ? share_without_samples(work) : share_of_call(work)).place.time_ns = 1;
    }
    for (Share& share : shares) {
      share.place.subject = work.subject;
      share.place.activity = work.activity;
    }
    return shares;
  }

  [[nodiscard]] bool is_rare_and_brief(const HostWork& work) const {
    constexpr int64_t kBriefNs = 16'000'000;
    constexpr int64_t kFewTimes = 3;
    int64_t host_ns = 0;
    for (const auto& [wait, periods] : work.periods) {
      for (const IdlePeriod& period : periods) host_ns += period.host_ns;
    }
    const Steps* steps = judge_.evidence_.steps;
    const int64_t most_times = std::max(kFewTimes, steps != nullptr ? steps->count() / 4 : 0);
    return work.longest_ns > 0 && work.longest_ns < kBriefNs && host_ns / work.longest_ns <= most_times;
  }

  // Where a stretch has several kinds, doing without the largest saves as much as that takes, up to the
  // whole.
  void add_work(const GpuIdleness& idleness, const HostWork& work) {
    std::vector<Share> shares;
    std::map<Kind, int64_t> weights;
    int64_t whole_weight = 0;
    const bool is_rare = is_rare_and_brief(work);
    for (const auto& [wait, periods] : work.periods) {
      IdlePeriod sum;
      for (const IdlePeriod& period : periods) merge(sum, clipped(period, part_));
      if (const Verdict& verdict = judge_.judge_call(wait); verdict.is_direct) {
        WaitingLine& line =
            waiting_lines_.try_emplace(line_of(verdict.place), WaitingLine{wait}).first->second;
        line.inside_ns += sum.hidden_ns;
        for (const IdlePeriod& period : periods) line.whole_ns += period.hidden_ns;
      }
      if (sum.idle_ns == 0) continue;
      if (shares.empty()) {
        shares = shares_of(idleness, work);
        for (const Share& share : shares) weights[share.kind] += share.place.time_ns;
        for (const auto& [kind, weight] : weights) whole_weight += weight;
      }
      std::vector<std::pair<Kind, int64_t>> kinds(weights.begin(), weights.end());
      std::ranges::stable_sort(
          kinds, {}, [](const auto& kind) { return std::pair(gives_way(kind.first), -kind.second); });
      int64_t left_ns = sum.idle_ns;
      for (const auto& [kind, weight] : kinds) {
        const int64_t saved_ns =
            std::min(left_ns, scaled(std::max(sum.host_ns, sum.idle_ns), weight, whole_weight));
        left_ns -= saved_ns;
        for (Share share : shares) {
          if (share.kind != kind || saved_ns == 0) continue;
          share.place.time_ns = scaled(saved_ns, share.place.time_ns, weight);
          share.hidden_ns = scaled(share.place.time_ns, sum.hidden_ns, sum.idle_ns);
          share.wait = wait;
          share.is_rare = is_rare;
          if (kind == kinds.front().first) share.worst = clipped(work.worst, part_);
          shares_.push_back(share);
        }
      }
    }
  }

  // A line that waits for a value also has the GPU reduce and copy it, and needs that only as often as it
  // waits.
  void add_tiny_work(const RankProfile& rank) {
    for (const auto& [site, work] : rank.gpu.launched) {
      if (waiting_lines_.empty() || work.time_ns / kTinyWorkNs >= static_cast<int64_t>(work.count)) continue;
      const Verdict& verdict = judge_.judge_call({.site = site.site});
      const auto line = waiting_lines_.find(line_of(verdict.place));
      if (!verdict.is_direct || line == waiting_lines_.end()) continue;
      const auto& [call, inside_ns, whole_ns] = line->second;
      shares_.emplace_back(share_of_wait(call)).place.time_ns = scaled(work.time_ns, inside_ns, whole_ns);
    }
  }

  // A line that saves a checkpoint also copies, waits and computes, and all of that goes with it. So does
  // the framework's time on a line that waits for the GPU.
  void join_lines() {
    std::map<Line, std::map<Kind, int64_t>> lines_ns;
    std::map<Line, int64_t> wholes_ns;
    for (const Share& share : shares_) {
      const Line line = line_of(share.place);
      wholes_ns[line] += share.place.time_ns;
      const bool leads = share.kind == Kind::kFileIo || share.kind == Kind::kDataLoading ||
                         (share.kind == Kind::kSynchronisation && share.is_sampled);
      if (leads && line.second != 0) lines_ns[line][share.kind] += share.place.time_ns;
    }
    for (Share& share : shares_) {
      const bool is_overhead = share.kind == Kind::kHostCode || share.kind == Kind::kLaunchOverhead;
      if (const auto wait = waiting_lines_.find(line_of(share.place));
          is_overhead && share.is_in_framework && wait != waiting_lines_.end()) {
        share.kind = share_of_wait(wait->second.call).kind;
        share.place.call = wait->second.call;
        share.place.relation = IdlePlace::Relation::kIn;
      }
      const auto line = lines_ns.find(line_of(share.place));
      if (line == lines_ns.end() || is_task(share.kind)) continue;
      for (const Kind kind : {Kind::kSynchronisation, Kind::kDataLoading, Kind::kFileIo}) {
        if (line->second[kind] >= wholes_ns[line->first] / 8) share.kind = kind;
      }
    }
  }

  // What a host that had not waited would have hidden is the wait's cost, unless it is worth curing by
  // itself.
  // A page fault or a hypervisor stalls a framework at random places, and no line is to blame for that.
  void charge_waits() {
    const auto is_stall = [](const Share& share) {
      return share.kind == Kind::kHostCode && share.is_in_framework && share.is_rare;
    };
    std::map<Kind, int64_t> costs_ns;
    for (const Share& share : shares_) costs_ns[share.kind] += is_stall(share) ? 0 : share.place.time_ns;
    std::map<CallPlace, int64_t> waits_ns;
    for (Share& share : shares_) {
      const bool stands = share.kind == Kind::kSynchronisation || is_notable(costs_ns[share.kind], whole_ns_);
      if (stands && share.kind != Kind::kLaunchOverhead && !is_stall(share)) continue;
      waits_ns[share.wait] += share.hidden_ns;
      share.place.time_ns -= std::exchange(share.hidden_ns, 0);
      if (is_stall(share)) share.place.time_ns = 0;
    }
    for (const auto& [call, time_ns] : waits_ns) {
      shares_.emplace_back(share_of_wait(call)).place.time_ns = time_ns;
    }
  }

  IdleCause sum(Kind kind, std::span<const Share* const> shares) {
    IdleCause cause{kind};
    std::map<std::pair<Line, IdlePlace::Relation>, std::pair<const IdlePlace*, int64_t>> lines;
    std::map<CallPlace, int64_t> waits_ns;
    for (const Share* share : shares) {
      const IdlePlace& place = share->place;
      cause.cost_ns += place.time_ns;
      auto& [largest, time_ns] = lines[{line_of(place), place.relation}];
      if (largest == nullptr || place.time_ns > largest->time_ns) largest = &place;
      time_ns += place.time_ns;
      if (share->worst.idle_ns > cause.worst.idle_ns) cause.worst = share->worst;
      if (share->hidden_ns == 0 || share_of_wait(share->wait).kind == kind) continue;
      cause.hidden_ns += share->hidden_ns;
      waits_ns[share->wait] += share->hidden_ns;
    }
    for (const auto& [line, sums] : lines) cause.places.emplace_back(*sums.first).time_ns = sums.second;
    std::ranges::stable_sort(cause.places, std::greater(), &IdlePlace::time_ns);
    if (!waits_ns.empty()) cause.wait = largest(waits_ns).front().first;
    return cause;
  }

  IdleJudge& judge_;
  trace::Window part_;
  int64_t whole_ns_;
  std::set<uint32_t> pageable_sites_;
  std::set<Line> pageable_lines_;
  std::map<Line, WaitingLine> waiting_lines_;
  std::vector<Share> shares_;
};

std::vector<IdleCause> IdleJudge::find_causes(const RankProfile& rank, const trace::Window& part) {
  return Trial(*this, rank, part).conclude();
}

int64_t time_in(const RankProfile& rank, const trace::Window& part) {
  if (part.start_ns != INT64_MIN && part.end_ns != INT64_MAX) return part.end_ns - part.start_ns;
  int64_t run_ns = 0;
  for (const auto& [process, idleness] : rank.gpu.idleness) run_ns = std::max(run_ns, idleness.run_ns);
  return run_ns;
}

std::vector<Phase> list_phases(const Steps* steps) {
  if (steps == nullptr) return {{"run", "", {}, true}};
  const trace::Window steady = steps->steady();
  return {{"steady", " in the steady steps", steady, true},
          {"warm_up", " before the steady steps", {.end_ns = steady.start_ns}},
          {"shutdown", " after the last step", {.start_ns = steady.end_ns}}};
}

const char* name_of(Kind kind) {
  constexpr std::array kNames{"host code",       "data loading",       "synchronisation",
                              "launch overhead", "pageable copies",    "file I/O",
                              "compiling",       "garbage collection", "no core"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string describe(const Evidence& evidence, const IdlePlace& place) {
  const std::vector<std::string>& names = evidence.recording.strings;
  const std::string& call = names[place.call.function];
  const std::string& label = evidence.locations[place.call.site].label;
  if (place.relation == IdlePlace::Relation::kIn) {
    if (place.frame == nullptr) return call.empty() ? "in its own code" : "in " + call;
    if (!call.empty()) return fmt::format("in {} at {}", call, trace::label_of(*place.frame));
    return fmt::format("in {} at {}", place.frame->function, trace::place_of(*place.frame));
  }
  const std::string& subject = names[place.subject];
  std::string text = "in " + subject;
  if (static_cast<Activity>(place.activity) == Activity::kOwnCode) {
    text = subject.empty() ? "in its own code" : "in \"" + subject + '"';
  }
  return place.call.site != 0 ? fmt::format("{} after {} at {}", text, call, label) : text;
}

}  // namespace strait::analysis
