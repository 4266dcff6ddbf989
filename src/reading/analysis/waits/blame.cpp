#include "reading/analysis/waits/blame.h"

#include <algorithm>
#include <utility>

#include "base/prefetch.h"

namespace strait::analysis::waits {
namespace {

// Every rank in a chain adds a little noise. If that counted, nothing of the origin would reach the end of a
// long chain.
constexpr int64_t kNoiseDivisor = 10;

constexpr size_t kLookAhead = 4;

int64_t part_of(int64_t value, int64_t part, int64_t whole) {
  if (part >= whole) return value;
  return static_cast<int64_t>(static_cast<double>(value) * static_cast<double>(part) /
                              static_cast<double>(whole));
}

}  // namespace

Blamer::Blamer(const Job& job, std::span<const trace::Location> locations, Blame& blame)
    : blame_(blame), window_(job.window), paths_(job.window) {
  for (const trace::Process* process : job.processes) members_.push_back({process->rank});
  if (!blame.ledger) blame.ledger = std::make_unique<causes::Ledger>(*job.recording, locations);
  blame.ledger->start_job(job.processes);
}

uint32_t Blamer::origin_of(const Wait& wait) {
  Member& late = members_[wait.cause];
  const uint64_t call = uint64_t{wait.cause_call.function} << 32U | wait.cause_call.site;
  uint32_t& index =
      late.origins[mix(mix(0, call), uint64_t{wait.stretch} << 8U | static_cast<uint8_t>(wait.kind))];
  if (index == 0) {
    index = static_cast<uint32_t>(blame_.origins.size());
    blame_.origins.push_back({late.rank, wait.kind, wait.stretch, wait.cause_call});
  }
  return index;
}

inline void Blamer::add_shares(const PastWait& past, int64_t time_ns, int64_t sign) {
  const int64_t second_ns = part_of(past.second_ns, time_ns, past.time_ns);
  for (const Share next : {Share{past.origins[0], time_ns - second_ns}, Share{past.origins[1], second_ns}}) {
    if (next.time_ns == 0) continue;
    auto share = shares_.begin();
    while (share != shares_.end() && share->origin != next.origin) ++share;
    if (share != shares_.end()) {
      share->time_ns += sign * next.time_ns;
    } else {
      shares_.push_back({next.origin, sign * next.time_ns});
    }
  }
}

// Goes back over the waits of both ranks, to where they were last in step.
void Blamer::share_out(const Wait& wait, int64_t time_ns) {
  const WaitHistory& theirs = members_[wait.cause].history;
  const WaitHistory& ours = members_[wait.member].history;
  auto their = theirs.rbegin();
  auto our = ours.rbegin();
  while (their != theirs.rend() && their->until_ns > wait.until_ns) ++their;
  int64_t later_ns = (wait.until_ns - wait.cause_since_ns) - (wait.start_ns - wait.since_ns);
  int64_t waited_longer_ns = 0;
  in_step_ns_ = 0;
  while (true) {
    const bool has_their = their != theirs.rend() && their->until_ns > wait.cause_since_ns;
    const bool has_our = our != ours.rend() && our->until_ns > wait.since_ns;
    if (!has_their && (!has_our || waited_longer_ns <= 0)) break;
    const bool is_their = has_their && (!has_our || their->until_ns >= our->until_ns);
    const bool together = has_their && has_our && their->until_ns == our->until_ns && their->with_everyone &&
                          our->with_everyone;
    if (together || (is_their ? their->cause == wait.member : our->cause == wait.cause)) {
      later_ns = time_ns;
      in_step_ns_ = (is_their ? their : our)->until_ns;
      break;
    }
    const PastWait& past = is_their ? *their++ : *our++;
    const int64_t within_ns =
        std::min(past.time_ns, past.until_ns - (is_their ? wait.cause_since_ns : wait.since_ns));
    waited_longer_ns += is_their ? within_ns : -within_ns;
    add_shares(past, within_ns, is_their ? 1 : -1);
  }

  int64_t passed_ns = part_of(time_ns, std::max<int64_t>(waited_longer_ns, 0), std::max(later_ns, time_ns));
  if (passed_ns < time_ns / kNoiseDivisor) passed_ns = 0;
  if (time_ns - passed_ns < time_ns / kNoiseDivisor) passed_ns = time_ns;
  std::erase_if(shares_, [&](const Share& s) {
    return passed_ns == 0 || s.time_ns <= waited_longer_ns / kNoiseDivisor;
  });
  // Many small origins, none of which stands out.
  if (shares_.empty() && passed_ns != 0) shares_.push_back({kUnknownOrigin, 1});
  int64_t weight = 0;
  for (const Share& share : shares_) weight += share.time_ns;
  int64_t left_ns = passed_ns;
  for (Share& share : shares_) {
    const int64_t own_weight = std::exchange(share.time_ns, part_of(left_ns, share.time_ns, weight));
    weight -= own_weight;
    left_ns -= share.time_ns;
  }
  has_direct_share_ = passed_ns != time_ns;
  if (has_direct_share_) shares_.push_back({origin_of(wait), time_ns - passed_ns});
}

void Blamer::look_for_cause(const Wait& wait, int64_t cost_ns) {
  const auto since_ns = [&](int32_t member, int64_t contact_ns, int64_t until_ns) {
    return std::min(std::max({members_[member].start_ns, contact_ns, in_step_ns_}), until_ns);
  };
  blame_.ledger->add({.members = {wait.cause, wait.member},
                      .since_ns = {since_ns(wait.cause, wait.cause_since_ns, wait.until_ns),
                                   since_ns(wait.member, wait.since_ns, wait.start_ns)},
                      .until_ns = {wait.until_ns, wait.start_ns},
                      .cost_ns = cost_ns,
                      .stretch = wait.stretch});
}

// Of an amount that is spread over that time.
inline int64_t Blamer::in_window(int64_t time_ns, int64_t start_ns, int64_t end_ns) const {
  return part_of(time_ns, window_.clamp(end_ns) - window_.clamp(start_ns), end_ns - start_ns);
}

void Blamer::charge(const Wait& wait, Share share, bool is_direct) {
  if (wait.until_ns <= window_.start_ns || wait.start_ns >= window_.end_ns) return;
  share.time_ns = in_window(share.time_ns, wait.start_ns, wait.until_ns);
  Origin& origin = blame_.origins[share.origin];
  if (!wait.charged) {
    origin.uncharged_ns += share.time_ns;
  } else if (!is_direct) {
    origin.passed_ns += share.time_ns;
    origin.passed_by.add(members_[wait.cause].rank, share.time_ns);
  } else {
    origin.direct_ns += share.time_ns;
    origin.waited_in.add(wait.call, share.time_ns);
    ++origin.waits;
    if (share.origin >= kFirstRankOrigin) look_for_cause(wait, share.time_ns);
    // Somebody is always a little late, and that is not counted.
    if (wait.until_ns > origin.last_late_ns &&
        share.time_ns * static_cast<int64_t>(origin.waits) >= origin.direct_ns / kNoiseDivisor) {
      origin.last_late_ns = wait.until_ns;
      ++origin.times_late;
    }
  }
  if (wait.charged && share.origin >= kNoCoreOrigin) {
    members_[wait.member].charged_ns[wait.call.site] += share.time_ns;
  }
}

// Takes from the share of the missing cores the part of the wait that would have been there anyway.
Blamer::Share Blamer::blame_the_busiest(const Wait& wait, const Wait& less_work) {
  const auto lack = std::ranges::find(shares_, kNoCoreOrigin, &Share::origin);
  if (lack == shares_.end()) return {};
  Wait for_busiest = less_work;
  for_busiest.kind = wait.kind;
  for_busiest.until_ns = wait.until_ns;
  const Share share{origin_of(for_busiest), std::min(lack->time_ns, less_work.until_ns - less_work.start_ns)};
  lack->time_ns -= share.time_ns;
  charge(for_busiest, share, true);
  return share;
}

void Blamer::settle_wait(const Wait& wait, const Wait* less_work) {
  WaitHistory& history = members_[wait.member].history;
  // A rank waits only once at a time, however many threads or requests it has.
  int64_t time_ns = wait.until_ns - wait.start_ns;
  auto place = history.end();
  for (auto other = history.end(); other != history.begin() && other[-1].until_ns > wait.start_ns;) {
    if ((--other)->until_ns > wait.until_ns) place = other;
    if (other->is_stall) continue;
    time_ns -= std::max<int64_t>(
        std::min(other->until_ns, wait.until_ns) - std::max(other->until_ns - other->time_ns, wait.start_ns),
        0);
  }
  const int64_t rank = members_[wait.member].rank;
  PastWait past{.until_ns = wait.until_ns, .cause = wait.cause, .with_everyone = wait.with_everyone};
  if (wait.kind == Wait::Kind::kStart) {
    members_[wait.member].start_ns = wait.until_ns;
    past.path = paths_.extend(PathTree::kNoPath, rank, wait.until_ns);
  } else if (time_ns < kShortestWaitNs || wait.cause == wait.member) {
    if (!wait.with_everyone) return;
    past.path = path_at(members_[wait.member].history, wait.until_ns);
  } else if (wait.kind == Wait::Kind::kUnknown) {
    past.time_ns = time_ns;
    past.path = path_at(members_[wait.member].history, wait.until_ns);
    charge(wait, {kUnknownOrigin, time_ns}, true);
  } else {
    shares_.clear();
    share_out(wait, time_ns);
    const Share busiest = less_work != nullptr ? blame_the_busiest(wait, *less_work) : Share{};
    for (const Share& share : shares_) charge(wait, share, has_direct_share_ && &share == &shares_.back());
    if (busiest.time_ns != 0) shares_.push_back(busiest);
    std::sort(shares_.begin(), shares_.end(),
              [](const Share& a, const Share& b) { return a.time_ns > b.time_ns; });
    const Share second = shares_.size() > 1 ? shares_[1] : Share{};
    past.time_ns = time_ns;
    past.second_ns = part_of(time_ns, second.time_ns, shares_[0].time_ns + second.time_ns);
    past.origins = {shares_[0].origin, second.origin};
    past.path = paths_.extend(path_at(members_[wait.cause].history, wait.until_ns), rank, wait.until_ns);
    members_[wait.member].waited_ns += in_window(time_ns, wait.start_ns, wait.until_ns);
  }
  history.insert(place, past);
  if (history.size() == kMostPastWaits) condense(history);
}

// These are nobody's wait, but not the rank's own work either, and so no reason to blame it for being late.
// A rank that waits for another loses nothing by having no core, so only what follows the wait counts.
void Blamer::settle_hold_ups(const Wait* no_core, const Wait* stall, int64_t waited_until_ns) {
  const Wait& call = no_core != nullptr ? *no_core : *stall;
  const int64_t rest_ns = call.end_ns - std::max(call.start_ns, waited_until_ns);
  const auto length_ns = [](const Wait* wait) { return wait->until_ns - wait->start_ns; };
  const int64_t no_core_ns = no_core != nullptr ? std::min(rest_ns, length_ns(no_core)) : 0;
  const int64_t stalled_ns =
      stall != nullptr && rest_ns - no_core_ns > length_ns(stall) ? rest_ns - no_core_ns : 0;
  WaitHistory& history = members_[call.member].history;
  if (no_core_ns + stalled_ns <= 0 || (!history.empty() && history.back().until_ns > call.end_ns)) return;
  members_[call.member].no_core_ns += in_window(no_core_ns, call.end_ns - no_core_ns, call.end_ns);
  history.push_back({.until_ns = call.end_ns,
                     .time_ns = no_core_ns + stalled_ns,
                     .second_ns = no_core_ns != 0 ? stalled_ns : 0,
                     .origins = {no_core_ns != 0 ? kNoCoreOrigin : kStalledOrigin, kStalledOrigin},
                     .cause = -1,
                     .path = path_at(members_[call.member].history, call.end_ns),
                     .is_stall = true});
  if (history.size() == kMostPastWaits) condense(history);
}

// A receiver is blamed only for what is left once the last message has come.
void Blamer::settle_call(std::span<const Wait* const> rivals) {
  const Wait* arrival = nullptr;
  const Wait* receiver = nullptr;
  const Wait* unknown = nullptr;
  const Wait* stall = nullptr;
  const Wait* no_core = nullptr;
  const Wait* less_work = nullptr;
  int64_t waited_until_ns = 0;
  for (const Wait* wait : rivals) {
    if (wait->kind == Wait::Kind::kStart) {
      settle_wait(*wait);
    } else if (wait->kind == Wait::Kind::kStall) {
      stall = wait;
    } else if (wait->kind == Wait::Kind::kNoCore) {
      no_core = wait;
    } else if (wait->kind == Wait::Kind::kLessWork) {
      less_work = wait;
    } else {
      waited_until_ns = std::max(waited_until_ns, wait->until_ns);
      (wait->kind == Wait::Kind::kUnknown        ? unknown
       : wait->kind == Wait::Kind::kLateReceiver ? receiver
                                                 : arrival) = wait;
    }
  }
  const auto explains = [](const Wait* w) {
    return w != nullptr && ends_soon_after(w->start_ns, w->until_ns, w->end_ns);
  };
  if (unknown != nullptr && !explains(arrival) && !explains(receiver)) return settle_wait(*unknown);
  if (arrival != nullptr) settle_wait(*arrival, arrival->with_everyone ? less_work : nullptr);
  if (receiver != nullptr && (arrival == nullptr || receiver->until_ns > arrival->until_ns)) {
    settle_wait(*receiver);
  }
  if (no_core != nullptr || stall != nullptr) settle_hold_ups(no_core, stall, waited_until_ns);
}

// In order of time, one wait has nothing in common with the next, and each would miss the cache.
inline void Blamer::prefetch(const Wait& wait) const {
  for (const int32_t index : {wait.member, std::max(wait.cause, 0)}) {
    const Member& member = members_[index];
    const size_t latest = std::min<size_t>(member.history.size(), 3);
    prefetch_items(member.history.data() + member.history.size() - latest, latest + 1);
  }
  members_[std::max(wait.cause, 0)].origins.prefetch();
  members_[wait.member].charged_ns.prefetch();
}

void Blamer::settle(int64_t ended_ns) {
  const std::vector<WaitQueue::Due> due = pending_.due(ended_ns);
  std::vector<const Wait*> rivals;
  for (size_t i = 0; i < due.size(); ++i) {
    if (i + 3 * kLookAhead < due.size()) {
      prefetch_items(due[i + 3 * kLookAhead].wait, 1);
      const Wait& soon = *due[i + 2 * kLookAhead].wait;
      prefetch_items(&members_[soon.member], 1);
      prefetch_items(&members_[std::max(soon.cause, 0)], 1);
      prefetch(*due[i + kLookAhead].wait);
    }
    rivals.push_back(due[i].wait);
    if (i + 1 == due.size() || due[i + 1].end_ns != due[i].end_ns ||
        due[i + 1].wait->member != due[i].wait->member) {
      settle_call(rivals);
      rivals.clear();
    }
  }
  pending_.drop(ended_ns);
  blame_.ledger->settle(ended_ns);
  if (!paths_.is_overgrown()) return;
  std::vector<PathTree::Path*> paths;
  for (Member& member : members_) {
    for (PastWait& past : member.history) paths.push_back(&past.path);
  }
  paths_.prune(paths);
}

void Blamer::finish(std::span<const RankSummary> summaries) {
  for (size_t i = 0; i < members_.size(); ++i) {
    blame_.waited_ns[summaries[i].rank] += members_[i].waited_ns;
    blame_.no_core_ns[summaries[i].rank] += members_[i].no_core_ns;
    for (const auto& [site, time_ns] : members_[i].charged_ns.entries()) {
      blame_.charged.push_back({members_[i].rank, site, time_ns});
    }
  }
  blame_.summaries.insert(blame_.summaries.end(), summaries.begin(), summaries.end());
  const auto last =
      std::max_element(summaries.begin(), summaries.end(),
                       [](const RankSummary& a, const RankSummary& b) { return a.end_ns < b.end_ns; });
  paths_.finish(path_at(members_[last - summaries.begin()].history, last->end_ns), last->end_ns,
                blame_.critical_path, blame_.critical_ns);
}

}  // namespace strait::analysis::waits
