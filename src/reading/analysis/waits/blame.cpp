#include "reading/analysis/waits/blame.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/prefetch.h"

namespace strait::analysis::waits {
namespace {

// A rank remembers this many waits. Then it keeps the latest and the longest, and sums up those between.
constexpr size_t kMostMemories = 48;
constexpr ptrdiff_t kLatestMemories = 16;
constexpr ptrdiff_t kLongestMemories = 4;

// Every rank in a chain adds a little noise. If that counted, nothing of the origin would reach the end of a
// long chain.
constexpr int64_t kNoiseDivisor = 10;

constexpr size_t kLookAhead = 4;
constexpr size_t kLatestCalls = 4096;

int64_t part_of(int64_t value, int64_t part, int64_t whole) {
  if (part >= whole) return value;
  return static_cast<int64_t>(static_cast<double>(value) * static_cast<double>(part) /
                              static_cast<double>(whole));
}

// Whether settle_call would pass over the second, given the first.
bool outranks(const Wait& a, const Wait& b) {
  if (a.kind == Wait::Kind::kLateSender && b.kind == Wait::Kind::kLateReceiver) {
    return a.until_ns >= b.until_ns;
  }
  return a.kind == b.kind && a.until_ns > b.until_ns;
}

struct Due {
  int64_t end_ns;
  const Wait* wait;
};

// The order is total, so that it does not matter which worker found a wait.
[[gnu::always_inline]] inline bool ends_earlier(const Due& a, const Due& b) {
  if (a.end_ns != b.end_ns) return a.end_ns < b.end_ns;
  const auto key = [](const Wait* w) {
    return std::tie(w->member, w->until_ns, w->kind, w->cause, w->start_ns, w->cause_spot, w->spot,
                    w->charged, w->cause_since_ns, w->since_ns, w->stretch, w->with_everyone);
  };
  return key(a.wait) < key(b.wait);
}

// Deals them into buckets by time first, which leaves little to compare. Thousands leave a collective at
// nearly the same time, so a full bucket is dealt again.
void sort_due(std::span<Due> due) {
  constexpr size_t kMostCompared = 16;
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = INT64_MIN;
  for (const Due& next : due) {
    first_ns = std::min(first_ns, next.end_ns);
    last_ns = std::max(last_ns, next.end_ns);
  }
  if (due.size() <= kMostCompared || first_ns == last_ns) {
    return std::sort(due.begin(), due.end(), [](const Due& a, const Due& b) { return ends_earlier(a, b); });
  }
  const auto shift = std::bit_width(static_cast<uint64_t>(last_ns - first_ns) / due.size());
  const auto bucket = [&](const Due& next) { return static_cast<uint64_t>(next.end_ns - first_ns) >> shift; };
  std::vector<uint32_t> ends(due.size() + 1);
  for (const Due& next : due) ++ends[bucket(next) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (const Due& next : std::vector(due.begin(), due.end())) due[ends[bucket(next)]++] = next;
  uint32_t start = 0;
  for (const uint32_t end : ends) {
    if (end - start > 1) sort_due(due.subspan(start, end - start));
    start = end;
  }
}

}  // namespace

Blamer::Blamer(const Roster& roster, Blame& blame) : blame_(blame), latest_(kLatestCalls) {
  for (const trace::Process* process : roster.processes) members_.push_back({process->rank});
}

// The rivals of one call are mostly found close together. Dropping the losers here saves sorting them.
void Blamer::add(std::span<const Wait> waits) {
  for (const Wait& wait : waits) {
    const uint64_t hash = mix(wait.end_ns, wait.member);
    auto& [check, index] = latest_[hash % kLatestCalls];
    if (std::exchange(check, static_cast<uint32_t>(hash >> 32U)) == hash >> 32U && index < pending_.size()) {
      Wait& rival = pending_[index];
      if (rival.end_ns == wait.end_ns && rival.member == wait.member && rival.start_ns == wait.start_ns) {
        if (outranks(rival, wait)) continue;
        if (outranks(wait, rival)) {
          rival = wait;
          continue;
        }
      }
    }
    index = static_cast<uint32_t>(pending_.size());
    pending_.push_back(wait);
  }
}

PathTree::Path Blamer::path_at(int32_t member, int64_t time_ns) const {
  const std::vector<Memory>& memories = members_[member].memories;
  if (memories.empty()) return PathTree::kNoPath;
  auto memory = memories.end() - 1;
  while (memory != memories.begin() && memory->until_ns > time_ns) --memory;
  return memory->path;
}

uint32_t Blamer::origin_of(const Wait& wait) {
  std::vector<OwnOrigin>& own = members_[wait.cause].origins;
  for (const auto& [spot, stretch, kind, index] : own) {
    if (spot == wait.cause_spot && kind == wait.kind && stretch == wait.stretch) return index;
  }
  const auto index = static_cast<uint32_t>(blame_.origins.size());
  own.push_back({wait.cause_spot, wait.stretch, wait.kind, index});
  blame_.origins.push_back({members_[wait.cause].rank, wait.kind, wait.stretch, wait.cause_spot});
  return index;
}

inline void Blamer::add_shares(const Memory& memory, int64_t time_ns, int64_t sign) {
  const int64_t second_ns = part_of(memory.second_ns, time_ns, memory.time_ns);
  for (const Share next :
       {Share{memory.origins[0], time_ns - second_ns}, Share{memory.origins[1], second_ns}}) {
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
  const std::vector<Memory>& theirs = members_[wait.cause].memories;
  const std::vector<Memory>& ours = members_[wait.member].memories;
  auto their = theirs.rbegin();
  auto our = ours.rbegin();
  while (their != theirs.rend() && their->until_ns > wait.until_ns) ++their;
  int64_t later_ns = (wait.until_ns - wait.cause_since_ns) - (wait.start_ns - wait.since_ns);
  int64_t waited_longer_ns = 0;
  while (true) {
    const bool has_their = their != theirs.rend() && their->until_ns > wait.cause_since_ns;
    const bool has_our = our != ours.rend() && our->until_ns > wait.since_ns;
    if (!has_their && (!has_our || waited_longer_ns <= 0)) break;
    const bool is_their = has_their && (!has_our || their->until_ns >= our->until_ns);
    const bool together = has_their && has_our && their->until_ns == our->until_ns && their->with_everyone &&
                          our->with_everyone;
    if (together || (is_their ? their->cause == wait.member : our->cause == wait.cause)) {
      later_ns = time_ns;
      break;
    }
    const Memory& memory = is_their ? *their++ : *our++;
    const int64_t within_ns =
        std::min(memory.time_ns, memory.until_ns - (is_their ? wait.cause_since_ns : wait.since_ns));
    waited_longer_ns += is_their ? within_ns : -within_ns;
    add_shares(memory, within_ns, is_their ? 1 : -1);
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

void Blamer::charge(const Wait& wait, const Share& share, bool is_direct) {
  Origin& origin = blame_.origins[share.origin];
  if (!wait.charged) {
    origin.uncharged_ns += share.time_ns;
  } else if (!is_direct) {
    origin.passed_ns += share.time_ns;
    origin.passed_by.add(members_[wait.cause].rank, share.time_ns);
  } else {
    origin.direct_ns += share.time_ns;
    origin.waited_in.add(wait.spot, share.time_ns);
    ++origin.waits;
    // Somebody is always a little late, and that is not counted.
    if (wait.until_ns > origin.last_late_ns &&
        share.time_ns * static_cast<int64_t>(origin.waits) >= origin.direct_ns / kNoiseDivisor) {
      origin.last_late_ns = wait.until_ns;
      ++origin.times_late;
    }
  }
  if (!wait.charged || share.origin < kNoCoreOrigin) return;
  std::vector<ChargedWait>& charged = members_[wait.member].charged;
  auto entry =
      std::find_if(charged.begin(), charged.end(), [&](const auto& c) { return c.site == wait.spot.site; });
  if (entry == charged.end()) entry = charged.insert(entry, {members_[wait.member].rank, wait.spot.site, 0});
  entry->time_ns += share.time_ns;
}

// The last time that all were in step ends most searches, so that is kept too.
void Blamer::forget(std::vector<Memory>& memories) {
  const auto old_end = memories.end() - kLatestMemories;
  std::array<int64_t, kMostMemories - kLatestMemories> lengths{};
  std::transform(memories.begin(), old_end, lengths.begin(), [](const Memory& m) { return m.time_ns; });
  std::nth_element(lengths.begin(), lengths.begin() + kLongestMemories, lengths.end(), std::greater());
  auto anchor = old_end - 1;
  while (anchor != memories.begin() && !anchor->with_everyone) --anchor;
  auto kept = memories.begin();
  Majority<uint32_t> origin;
  bool in_run = false;
  for (auto memory = memories.begin(); memory != old_end; ++memory) {
    if (memory->time_ns > lengths[kLongestMemories] || memory == anchor) {
      *kept++ = *memory;
      in_run = false;
      continue;
    }
    const int64_t before_ns = in_run ? (--kept)->time_ns : 0;
    if (!std::exchange(in_run, true)) origin = {};
    origin.add(memory->origins[0], memory->time_ns);
    *kept++ = {memory->until_ns, before_ns + memory->time_ns, 0, {origin.value}, -1, memory->path};
  }
  memories.erase(kept, old_end);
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
  std::vector<Memory>& memories = members_[wait.member].memories;
  // A rank waits only once at a time, however many threads or requests it has.
  int64_t time_ns = wait.until_ns - wait.start_ns;
  auto place = memories.end();
  for (auto other = memories.end(); other != memories.begin() && other[-1].until_ns > wait.start_ns;) {
    if ((--other)->until_ns > wait.until_ns) place = other;
    if (other->is_stall) continue;
    time_ns -= std::max<int64_t>(
        std::min(other->until_ns, wait.until_ns) - std::max(other->until_ns - other->time_ns, wait.start_ns),
        0);
  }
  const int64_t rank = members_[wait.member].rank;
  Memory memory{.until_ns = wait.until_ns, .cause = wait.cause, .with_everyone = wait.with_everyone};
  if (wait.kind == Wait::Kind::kStart) {
    memory.path = paths_.extend(PathTree::kNoPath, rank, wait.until_ns);
  } else if (time_ns < kShortestWaitNs || wait.cause == wait.member) {
    if (!wait.with_everyone) return;
    memory.path = path_at(wait.member, wait.until_ns);
  } else if (wait.kind == Wait::Kind::kUnknown) {
    memory.time_ns = time_ns;
    memory.path = path_at(wait.member, wait.until_ns);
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
    memory.time_ns = time_ns;
    memory.second_ns = part_of(time_ns, second.time_ns, shares_[0].time_ns + second.time_ns);
    memory.origins = {shares_[0].origin, second.origin};
    memory.path = paths_.extend(path_at(wait.cause, wait.until_ns), rank, wait.until_ns);
    members_[wait.member].waited_ns += time_ns;
  }
  memories.insert(place, memory);
  if (memories.size() == kMostMemories) forget(memories);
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
  std::vector<Memory>& memories = members_[call.member].memories;
  if (no_core_ns + stalled_ns <= 0 || (!memories.empty() && memories.back().until_ns > call.end_ns)) return;
  members_[call.member].no_core_ns += no_core_ns;
  memories.push_back({.until_ns = call.end_ns,
                      .time_ns = no_core_ns + stalled_ns,
                      .second_ns = no_core_ns != 0 ? stalled_ns : 0,
                      .origins = {no_core_ns != 0 ? kNoCoreOrigin : kStalledOrigin, kStalledOrigin},
                      .cause = -1,
                      .path = path_at(call.member, call.end_ns),
                      .is_stall = true});
  if (memories.size() == kMostMemories) forget(memories);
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
    const size_t latest = std::min<size_t>(member.memories.size(), 3);
    prefetch_items(member.memories.data() + member.memories.size() - latest, latest + 1);
  }
  const std::vector<OwnOrigin>& origins = members_[std::max(wait.cause, 0)].origins;
  prefetch_items(origins.data(), origins.size());
  prefetch_items(members_[wait.member].charged.data(), 1);
}

void Blamer::settle(int64_t ended_ns) {
  std::vector<Due> due;
  due.reserve(pending_.size());
  for (const Wait& wait : pending_) {
    if (wait.end_ns <= ended_ns) due.push_back({wait.end_ns, &wait});
  }
  sort_due(due);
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
  std::erase_if(pending_, [&](const Wait& wait) { return wait.end_ns <= ended_ns; });
  if (!paths_.is_overgrown()) return;
  std::vector<PathTree::Path*> paths;
  for (Member& member : members_) {
    for (Memory& memory : member.memories) paths.push_back(&memory.path);
  }
  paths_.prune(paths);
}

void Blamer::finish(std::span<const Life> lives) {
  for (size_t i = 0; i < members_.size(); ++i) {
    blame_.waited_ns[lives[i].rank] += members_[i].waited_ns;
    blame_.no_core_ns[lives[i].rank] += members_[i].no_core_ns;
    blame_.charged.insert(blame_.charged.end(), members_[i].charged.begin(), members_[i].charged.end());
  }
  blame_.lives.insert(blame_.lives.end(), lives.begin(), lives.end());
  const auto last = std::max_element(lives.begin(), lives.end(),
                                     [](const Life& a, const Life& b) { return a.end_ns < b.end_ns; });
  paths_.finish(path_at(static_cast<int32_t>(last - lives.begin()), last->end_ns), last->end_ns,
                blame_.critical_path, blame_.critical_ns);
}

}  // namespace strait::analysis::waits
