#include "reading/analysis/waits/hang.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/waits/gpu_hang.h"
#include "reading/analysis/waits/job_end.h"
#include "reading/trace/contexts.h"

namespace strait::analysis::waits {
namespace {

using enum format::FieldKind;
using format::FieldRole;
using format::Operation;

constexpr size_t kMostWaitsOfARank = 8;
constexpr size_t kMostNamedInCycle = 6;
constexpr size_t kMostGroups = 4;

// The ranks that must act before a call can return. Those that are in one collective share it.
struct Need {
  std::vector<int64_t> ranks;
  bool any_will_do = false;
  const GpuWait* on_gpu = nullptr;
};

struct Waiter {
  std::vector<size_t> needs;
  std::string call;
  bool any_will_do = false;  // of its needs
  bool is_certain = true;
  bool can_go_on = false;
  bool is_unusual = false;
};

// One that ranks are in.
struct Collective {
  const char* group;                                   // what its layer calls the members
  std::map<trace::StringId, std::set<int64_t>> ranks;  // by the function that they called
};

class HangFinder {
 public:
  HangFinder(const Evidence& evidence, const Job& job, const SweepResult& result)
      : evidence_(evidence),
        job_(job),
        summaries_(result.summaries),
        end_(job),
        gpu_(find_gpu_hang(evidence, job, result, end_)) {
    for (const Endpoint& send : result.unreceived) unreceived_.emplace(send.peer, send);
    for (const RankProfile& rank : evidence.profile.ranks) profiles_[rank.rank] = &rank;
  }

  Hang find() && {
    // Receives first: a send that one of them will take does not block.
    for (const trace::Process* process : job_.processes) visit_open(*process, &HangFinder::add_receive);
    for (const trace::Process* process : job_.processes) visit_open(*process, &HangFinder::add_others);
    add_gpu_waits();
    std::erase_if(waiters_, [&](const auto& entry) {
      return entry.second.needs.empty() || gpu_.culprits.contains(entry.first);
    });
    for (const auto& [rank, waiter] : waiters_) {
      std::set<int64_t> others;
      for (const size_t need : waiter.needs) {
        for (const int64_t other : needs_[need].ranks) {
          if (others.size() == kMostWaitsOfARank) break;
          if (other != rank || needs_[need].ranks.size() == 1) others.insert(other);
        }
      }
      for (const int64_t other : others) hang_.waits.push_back({rank, other});
    }
    hang_.lines = gpu_.lines;
    is_final_ = !gpu_.lines.empty();
    describe_cycle();
    describe_missing();
    describe_mismatches();
    const auto is_unusual = [](const auto& entry) { return entry.second.is_unusual; };
    if (!is_final_ && std::ranges::none_of(waiters_, is_unusual)) {
      return {.was_making_progress = !waiters_.empty() || gpu_.has_short_waits};
    }
    return std::move(hang_);
  }

 private:
  // Visits what the rank's threads are blocked on.
  using Visit = void (HangFinder::*)(const trace::Process&, const trace::Event&, const trace::Function&,
                                     Waiter&);

  void visit_open(const trace::Process& process, Visit visit) {
    const RankProfile& profile = *profiles_.at(process.rank);
    for (const auto& [kind, owner, call] : profile.whereabouts) {
      const format::Meaning meaning = call.function->meaning;
      if (owner != &process || kind == Whereabouts::Kind::kAfter || !meaning.is_between_ranks()) continue;
      Waiter& waiter = waiters_[process.rank];
      waiter.call = describe(call);
      const RankSummary& summary = summaries_[job_.member(process.rank)];
      waiter.is_unusual |=
          JobEnd::is_unusual(summary, {call.function->index, call.site},
                             end_.waited_ns(process, std::min(call.start_ns, summary.waiting_since_ns)));
      waiter.is_certain &= kind == Whereabouts::Kind::kInside && profile.threads == 1 && !summary.has_gap;
      if (!meaning.is(Operation::kWait) && !meaning.is(Operation::kTest)) {
        if (!call.has(kRequest)) (this->*visit)(process, call, *call.function, waiter);
        continue;
      }
      // The log does not say which of its requests a call was given.
      const auto open = static_cast<int64_t>(profile.open_requests.size());
      waiter.any_will_do =
          open > 1 && !(meaning.is(format::kAllRequests) && call.get(FieldRole::kRequestCount) >= open);
      waiter.is_certain &= !waiter.any_will_do;
      for (const OpenRequest& request : profile.open_requests) {
        if (request.process == &process) (this->*visit)(process, request.event, *request.started_by, waiter);
      }
    }
  }

  [[nodiscard]] std::string describe(const trace::Call& call) const {
    return describe_call(evidence_, {call.function->index, call.site});
  }

  // The host of a rank whose GPU waits may yet make the call that another needs.
  void add_gpu_waits() {
    for (const GpuWait& wait : gpu_.waits) {
      for (const int64_t rank : wait.waiting) {
        Waiter& waiter = waiters_[rank];
        if (waiter.needs.empty()) waiter.call = describe_call(evidence_, wait.call);
        waiter.needs.push_back(needs_.size());
        waiter.is_unusual |= wait.is_unusual;
        waiter.is_certain = false;
      }
      needs_.push_back({.ranks = {wait.awaited.begin(), wait.awaited.end()}, .on_gpu = &wait});
    }
  }

  // Ranks that were not recorded may be members too, but that is known only of the world.
  const std::vector<int64_t>& members_of(const trace::Communicator& communicator) {
    const auto [entry, is_new] = members_.try_emplace(communicator.identity);
    const bool is_world = communicator.meaning.is(format::kWorld);
    for (int64_t rank = 0; is_new && rank < static_cast<int64_t>(job_.members.size()); ++rank) {
      const int32_t member = job_.member(rank);
      const auto is_same = [&](const trace::Communicator& c) { return c.identity == communicator.identity; };
      if (is_world ||
          (member != job_.nobody() && std::ranges::any_of(job_.processes[member]->communicators, is_same))) {
        entry->second.push_back(rank);
      }
    }
    return entry->second;
  }

  void need_one(int64_t rank, Waiter& waiter) {
    const int32_t member = job_.member(rank);
    waiter.is_certain &= member != job_.nobody() && !summaries_[member].has_gap;
    waiter.needs.push_back(needs_.size());
    needs_.push_back({{rank}});
  }

  template <class Make>
  void need_shared(std::pair<uint64_t, int64_t> key, Waiter& waiter, Make make) {
    const auto [entry, is_new] = shared_.try_emplace(key, needs_.size());
    if (is_new) needs_.push_back(make());
    if (!needs_[entry->second].ranks.empty()) waiter.needs.push_back(entry->second);
  }

  // The first message to `receiver` that fits, or the end of all.
  auto find_unreceived(int64_t receiver, uint64_t communicator, int64_t sender, int64_t tag) {
    const auto [first, last] = unreceived_.equal_range(job_.member(receiver));
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const Endpoint& send = entry.second;
      return send.communicator == communicator && (tag == format::kAnyTag || send.tag == tag) &&
             (sender == format::kAnyPeer || send.member == job_.member(sender));
    });
    return found != last ? found : unreceived_.end();
  }

  void add_receive(const trace::Process& process, const trace::Event& event, const trace::Function&,
                   Waiter& waiter) {
    const int64_t from = event.get(kWantedSource, format::kNoPeer);
    if (from < 0 && from != format::kAnyPeer) return;
    const trace::Communicator communicator = process.communicator(event.get(kCommunicator));
    if (const auto sent = find_unreceived(process.rank, communicator.identity, from, event.get(kWantedTag));
        sent != unreceived_.end()) {
      unreceived_.erase(sent);
    } else if (from != format::kAnyPeer) {
      need_one(from, waiter);
    } else {
      need_shared({communicator.identity, -1}, waiter, [&] { return Need{members_of(communicator), true}; });
    }
  }

  void add_others(const trace::Process& process, const trace::Event& event, const trace::Function& function,
                  Waiter& waiter) {
    const trace::Communicator communicator = process.communicator(event.get(kCommunicator));
    if (const int64_t to = event.get(kDestination, format::kNoPeer); to >= 0) {
      if (job_.member(to) == job_.nobody() || find_unreceived(to, communicator.identity, process.rank,
                                                              event.get(kSendTag)) != unreceived_.end()) {
        need_one(to, waiter);
        // A small message is buffered, and the call may have been about to return.
        waiter.is_certain &= static_cast<uint64_t>(event.get(kBytesSent)) > kSmallMessageBytes ||
                             function.is(format::kSynchronous);
      }
    }
    if (!event.has(FieldRole::kSequence) || function.is(format::kPersistent)) return;
    const int64_t sequence = event.get(FieldRole::kSequence);
    waiter.is_certain &= function.meaning.all_wait_for_all();
    Collective& collective = called_[{communicator.identity, sequence}];
    collective.group = function.is(format::Paradigm::kPgas) ? "a team or an active set" : "a communicator";
    collective.ranks[function.name].insert(process.rank);
    need_shared({communicator.identity, sequence}, waiter, [&] {
      Need need;
      for (const int64_t rank : members_of(communicator)) {
        if (!has_entered(rank, communicator.identity, sequence)) need.ranks.push_back(rank);
      }
      return need;
    });
  }

  [[nodiscard]] bool has_entered(int64_t rank, uint64_t communicator, int64_t sequence) const {
    const int32_t member = job_.member(rank);
    if (member == job_.nobody()) return false;
    if (job_.processes[member]->finished) return true;
    const auto latest = summaries_[member].sequences.find(communicator);
    return latest != summaries_[member].sequences.end() && latest->second >= sequence;
  }

  [[nodiscard]] bool is_stuck(int64_t rank) const {
    const auto waiter = waiters_.find(rank);
    return waiter != waiters_.end() && !waiter->second.can_go_on;
  }

  // Supposes that every rank that waits for nobody does what is asked of it, and so on. Who is left is in a
  // cycle, or waits for one.
  void release_all_that_can_be() {
    const auto stuck = [&](int64_t rank) { return is_stuck(rank); };
    std::vector<bool> met(needs_.size());
    for (bool any = true; std::exchange(any, false);) {
      for (size_t i = 0; i < needs_.size(); ++i) {
        const Need& need = needs_[i];
        met[i] = met[i] || (need.any_will_do ? !std::ranges::all_of(need.ranks, stuck)
                                             : std::ranges::none_of(need.ranks, stuck));
      }
      const auto is_met = [&](size_t need) { return met[need]; };
      for (auto& [rank, waiter] : waiters_) {
        if (waiter.can_go_on) continue;
        waiter.can_go_on = waiter.any_will_do ? std::ranges::any_of(waiter.needs, is_met)
                                              : std::ranges::all_of(waiter.needs, is_met);
        any |= waiter.can_go_on;
      }
    }
  }

  // Itself, only if there is no other.
  [[nodiscard]] int64_t next_stuck(int64_t rank) const {
    for (const size_t need : waiters_.at(rank).needs) {
      for (const int64_t other : needs_[need].ranks) {
        if (other != rank && is_stuck(other)) return other;
      }
    }
    return rank;
  }

  void describe_cycle() {
    release_all_that_can_be();
    std::set<int64_t> stuck;
    for (const auto& [rank, waiter] : waiters_) {
      if (!waiter.can_go_on) stuck.insert(rank);
    }
    if (stuck.empty()) return;
    std::set<int64_t> seen;
    int64_t rank = *stuck.begin();
    while (seen.insert(rank).second) rank = next_stuck(rank);
    std::vector<int64_t>& cycle = hang_.cycle;
    for (; stuck.erase(rank) != 0; rank = next_stuck(rank)) cycle.push_back(rank);
    std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end()), cycle.end());

    const bool is_certain = std::ranges::all_of(cycle, [&](int64_t r) { return waiters_.at(r).is_certain; });
    is_final_ |= is_certain;
    hang_.lines.push_back(
        fmt::format("{}: {} {}.", is_certain ? "Deadlock" : "Likely deadlock",
                    describe_ranks({cycle.begin(), cycle.end()}),
                    cycle.size() == 1 ? "waits for itself" : "wait for each other in a cycle"));
    for (size_t i = 0; i < std::min(cycle.size(), kMostNamedInCycle); ++i) {
      hang_.lines.push_back(fmt::format("Rank {} waits for rank {} in {}.", cycle[i],
                                        cycle[(i + 1) % cycle.size()], waiters_.at(cycle[i]).call));
    }
    if (!stuck.empty()) hang_.lines.push_back(fmt::format("That also holds up {}.", describe_ranks(stuck)));
  }

  [[nodiscard]] std::string place_of(const trace::Process& process) const {
    const RankProfile& profile = *profiles_.at(process.rank);
    const trace::Call* latest = nullptr;
    for (const auto& [kind, owner, call] : profile.whereabouts) {
      if (owner != &process || call.function->is_region) continue;
      if (kind != Whereabouts::Kind::kAfter) return "in " + describe(call);
      latest = &call;
    }
    const auto sample = std::ranges::find(profile.last_samples, &process, &LastSample::process);
    // The last sample of a rank that crashed need not be where it did.
    if (sample != profile.last_samples.end() && !end_.has_failed(process) &&
        (latest == nullptr || sample->end_ns > latest->end_ns)) {
      const auto frames = trace::frames_of(evidence_.recording, evidence_.locations, sample->stack);
      return fmt::format("{} at {}", sample->is_asleep ? "blocked" : "running",
                         trace::label_of(*frames[trace::find_users_frame(frames)]));
    }
    return latest != nullptr ? "in the program's own code, after " + describe(*latest)
                             : "in an unknown place";
  }

  // The first of the pair orders them: a crash explains more than a rank that was busy.
  [[nodiscard]] std::pair<int, std::string> state_of(int64_t rank) const {
    const int32_t member = job_.member(rank);
    if (member == job_.nobody()) return {3, "not recorded"};
    if (const trace::StringId leave = summaries_[member].left_by; leave != trace::kEmptyWord) {
      return {1, "gone on to " + evidence_.recording.strings[leave]};
    }
    const trace::Process& process = *job_.processes[member];
    if (process.finished) return {1, "exited"};
    const std::string place = place_of(process);
    if (!end_.has_failed(process)) return {2, place};
    const format::RankEnd* end = evidence_.recording.end_of(process);
    return {0, fmt::format("{} {}",
                           end->signal != 0 ? "ended by " + signal_name(end->signal)
                                            : fmt::format("exited with status {}", end->exit_code),
                           place)};
  }

  void describe_missing() {
    struct Group {
      std::set<int64_t> missing;
      std::set<size_t> needs;
    };
    std::map<std::pair<int, std::string>, Group> groups;
    std::map<int64_t, Group*> group_of;
    for (size_t need = 0; need < needs_.size(); ++need) {
      for (const int64_t rank : needs_[need].ranks) {
        if (waiters_.contains(rank) || gpu_.culprits.contains(rank)) continue;
        Group*& group = group_of[rank];
        if (group == nullptr) group = &groups[state_of(rank)];
        group->missing.insert(rank);
        group->needs.insert(need);
      }
    }
    std::set<int64_t> missing = gpu_.culprits;
    for (const auto& [rank, group] : group_of) missing.insert(rank);
    hang_.missing.assign(missing.begin(), missing.end());
    std::set<int64_t> unnamed;
    for (const GpuWait& wait : gpu_.waits) unnamed.insert(wait.waiting.begin(), wait.waiting.end());
    size_t shown = 0;
    for (const auto& [state, group] : groups) {
      if (++shown > kMostGroups) break;
      is_final_ |= state.first <= 1;
      if (const GpuWait* wait = never_called(group.needs, group.missing)) {
        hang_.lines.push_back(fmt::format("{} ({}) never called {}, in which {} waited {}.",
                                          describe_ranks_first(group.missing), state.second,
                                          describe_call(evidence_, wait->call), describe_ranks(wait->waiting),
                                          format_duration(wait->waited_ns)));
        for (const int64_t rank : wait->waiting) unnamed.erase(rank);
        continue;
      }
      std::set<int64_t> waiting;
      for (const auto& [rank, waiter] : waiters_) {
        if (std::ranges::any_of(waiter.needs, [&, &g = group](size_t n) { return g.needs.contains(n); })) {
          waiting.insert(rank);
          unnamed.erase(rank);
        }
      }
      hang_.lines.push_back(fmt::format("{} waited for {} ({}).", describe_ranks_first(waiting),
                                        describe_ranks(group.missing), state.second));
    }
    if (!unnamed.empty() && hang_.cycle.empty()) {
      hang_.lines.push_back(fmt::format("That holds up {}.", describe_ranks(unnamed)));
    }
  }

  // Of the operations on GPUs that none of these ranks has called, the one in which the most others wait.
  [[nodiscard]] const GpuWait* never_called(const std::set<size_t>& needs,
                                            const std::set<int64_t>& ranks) const {
    const GpuWait* found = nullptr;
    for (const size_t need : needs) {
      const GpuWait* wait = needs_[need].on_gpu;
      if (wait == nullptr || !std::ranges::includes(wait->absent, ranks)) continue;
      if (found == nullptr || wait->waiting.size() > found->waiting.size()) found = wait;
    }
    return found;
  }

  void describe_mismatches() {
    for (const auto& [instance, collective] : called_) {
      if (collective.ranks.size() < 2) continue;
      is_final_ = true;
      std::vector<std::string> parts;
      parts.reserve(collective.ranks.size());
      for (const auto& [name, ranks] : collective.ranks) {
        parts.push_back(fmt::format("{} in {}", describe_ranks(ranks), evidence_.recording.strings[name]));
      }
      hang_.lines.insert(hang_.lines.begin(),
                         fmt::format("The ranks disagree on collective number {} of {}: {}.",
                                     format_count(instance.second), collective.group, join(parts, "; ")));
      return;
    }
  }

  const Evidence& evidence_;
  const Job& job_;
  std::span<const RankSummary> summaries_;
  JobEnd end_;
  GpuHang gpu_;
  std::map<int64_t, const RankProfile*> profiles_;
  std::multimap<int32_t, Endpoint> unreceived_;  // by receiver
  std::map<uint64_t, std::vector<int64_t>> members_;
  std::vector<Need> needs_;
  // By communicator and sequence number.
  std::map<std::pair<uint64_t, int64_t>, size_t> shared_;
  std::map<std::pair<uint64_t, int64_t>, Collective> called_;
  std::map<int64_t, Waiter> waiters_;  // by rank
  bool is_final_ = false;              // the waits could never have ended
  Hang hang_;
};

}  // namespace

Hang find_hang(const Evidence& evidence, const Job& job, const SweepResult& result) {
  return HangFinder(evidence, job, result).find();
}

}  // namespace strait::analysis::waits
