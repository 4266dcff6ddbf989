#include "reading/analysis/stack_groups.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "reading/trace/contexts.h"

namespace strait::analysis {
namespace {

using State = StackGroup::State;

constexpr int64_t kLongestPauseNs = 1'000'000'000;

// It is chance whether a log ends inside one of a loop's polls or between two.
State state_of(const Whereabouts& where) {
  if (where.kind != Whereabouts::Kind::kInside) {
    return where.kind == Whereabouts::Kind::kPolling ? State::kPolling : State::kAfter;
  }
  const bool is_poll = where.call.function->is(format::Operation::kTest);
  return is_poll && where.call.time_ns() < kLongestPauseNs ? State::kPolling : State::kInside;
}

// A thread that has stopped polling is where its samples are.
bool is_outdated(const Whereabouts& where, const LastSample& sample) {
  const trace::Call& call = where.call;
  if (where.kind == Whereabouts::Kind::kAfter) return sample.end_ns > call.end_ns;
  return where.kind == Whereabouts::Kind::kPolling &&
         sample.end_ns > call.start_ns + call.span_ns + kLongestPauseNs;
}

// Of the latest start of a rank that has been started again.
std::vector<StackGroup> places_of(const trace::Recording& recording, const RankProfile& rank,
                                  std::span<const trace::Location> locations) {
  const trace::Process& process = *rank.process;
  std::map<uint32_t, const Whereabouts*> by_tid;
  for (const Whereabouts& where : rank.whereabouts) {
    // A thread's outermost call comes last, and is the one that the program made.
    if (where.process == &process && !where.call.function->is_region) {
      by_tid[process.threads[where.call.thread].tid] = &where;
    }
  }
  std::vector<StackGroup> places;
  const auto sample = std::ranges::find(rank.last_samples, &process, &LastSample::process);
  const auto main = by_tid.find(process.pid);
  if (sample != rank.last_samples.end() && (main == by_tid.end() || is_outdated(*main->second, *sample))) {
    places.push_back({.state = sample->is_asleep ? State::kAsleep : State::kRunning,
                      .frames = trace::frames_of(recording, locations, sample->stack)});
    by_tid.erase(process.pid);
  }
  for (const auto& [tid, where] : by_tid) {
    places.push_back({state_of(*where), where->call.function, tid == process.pid,
                      trace::context_of(recording, locations, where->call.site)});
  }
  return places;
}

}  // namespace

std::vector<const trace::Frame*> telling_frames(std::span<const trace::Frame* const> frames) {
  if (frames.empty()) return {};
  const size_t innermost = trace::find_users_frame(frames);
  const auto is_users = [&](size_t at) {
    return at == innermost || frames[at]->owner == trace::Owner::kUser;
  };
  std::vector<const trace::Frame*> kept;
  for (size_t at = 0; at < frames.size() && at <= innermost + 1; ++at) {
    if (is_users(at) || (at > 0 && is_users(at - 1))) kept.push_back(frames[at]);
  }
  return kept;
}

std::vector<StackGroup> group_by_stack(const trace::Recording& recording, const Profile& profile,
                                       std::span<const trace::Location> locations) {
  std::map<std::tuple<State, const trace::Function*, bool, std::string>, size_t> known;
  std::vector<StackGroup> groups;
  for (const RankProfile& rank : profile.ranks) {
    for (StackGroup& place : places_of(recording, rank, locations)) {
      std::string path;
      for (const trace::Frame* frame : telling_frames(place.frames)) {
        path += (frame->owner == trace::Owner::kUser ? trace::label_of(*frame) : frame->function) + '\n';
      }
      const auto [entry, is_new] =
          known.try_emplace({place.state, place.call, place.is_main_thread, std::move(path)}, groups.size());
      if (is_new) groups.push_back(std::move(place));
      groups[entry->second].ranks.insert(rank.rank);
    }
  }
  std::ranges::stable_sort(groups, {}, [](const StackGroup& group) { return group.ranks.size(); });
  return groups;
}

}  // namespace strait::analysis
