#include "reading/analysis/waits/matching.h"

#include <algorithm>
#include <bit>

#include "base/prefetch.h"
#include "reading/analysis/finding.h"

namespace strait::analysis::waits {
namespace {

constexpr uint32_t kNone = UINT32_MAX;
constexpr size_t kMostUnreceived = 256;

[[gnu::always_inline]] inline void add_message_wait(Wait wait, const Endpoint& waiter,
                                                    std::vector<Wait>& waits) {
  if (waiter.is(Endpoint::kSmall) && wait.until_ns - wait.start_ns < kLongestOverheadNs) wait.charged = false;
  // Of two that one call waited for, only the later matters. This saves most of the sorting.
  if (Wait* last = waits.empty() ? nullptr : &waits.back();
      last != nullptr && last->end_ns == wait.end_ns && last->member == wait.member &&
      last->kind == wait.kind && last->until_ns != wait.until_ns) {
    if (wait.until_ns > last->until_ns) *last = wait;
    return;
  }
  waits.push_back(wait);
}

// A send that returned before its receive was posted was buffered, and waited for nobody.
[[gnu::always_inline]] inline void find_late_receiver(const Endpoint& send, const Endpoint& receive,
                                                      std::vector<Wait>& waits) {
  if (receive.is(Endpoint::kAmbiguous)) return add_unknown_wait(send, waits);
  if (receive.posted_ns - send.start_ns < kShortestWaitNs || receive.posted_ns > send.end_ns) return;
  add_message_wait(wait_for(send, receive, Wait::Kind::kLateReceiver), send, waits);
}

bool is_earlier(const Endpoint& a, const Endpoint& b) {
  return std::tie(a.posted_ns, b.member) < std::tie(b.posted_ns, a.member);
}

// Where ranks take turns on a core, the one with the most work may always go first, and never be the last.
void find_hidden_imbalance(const std::vector<Endpoint>& arrivals, const Endpoint& last,
                           std::vector<Wait>& waits) {
  // Less than this part of the work may be a matter of caches.
  constexpr int32_t kNoiseDivisor = 4;
  const auto work_us = [](const Endpoint& arrival) {
    return arrival.is(Endpoint::kEveryone) ? arrival.peer : 0;
  };
  const Endpoint& busiest = *std::ranges::max_element(
      arrivals, {}, [&](const Endpoint& arrival) { return std::pair(work_us(arrival), arrival.member); });
  if (busiest.member == last.member) return;
  for (const Endpoint& waiter : arrivals) {
    const int64_t less_us = work_us(busiest) - work_us(waiter);
    if (!waiter.is(Endpoint::kEveryone) || waiter.end_ns == 0 ||
        less_us <= work_us(busiest) / kNoiseDivisor) {
      continue;
    }
    waits.push_back(wait_for(waiter, busiest, Wait::Kind::kLessWork));
    waits.back().until_ns = waiter.start_ns + 1000 * less_us;
  }
}

void find_waits(std::vector<Endpoint>& arrivals, bool is_whole, std::vector<Wait>& waits) {
  const Endpoint last = *std::max_element(arrivals.begin(), arrivals.end(), is_earlier);
  if (last.is(Endpoint::kLackedCore) && is_whole) find_hidden_imbalance(arrivals, last, waits);
  const auto left_early = [&](const Endpoint& a) {
    return !a.is(Endpoint::kEveryone) && a.end_ns < last.posted_ns;
  };
  if (std::any_of(arrivals.begin(), arrivals.end(), left_early)) {
    std::sort(arrivals.begin(), arrivals.end(), is_earlier);
  }
  const auto root =
      std::find_if(arrivals.begin(), arrivals.end(), [](const Endpoint& a) { return a.is(Endpoint::kRoot); });
  for (const Endpoint& waiter : arrivals) {
    if (waiter.end_ns == 0) continue;
    const Endpoint* cause = &last;
    if (root != arrivals.end() && root->posted_ns > waiter.start_ns) {
      cause = &*root;
    } else if (left_early(waiter)) {
      const auto later = std::partition_point(
          arrivals.begin(), arrivals.end(), [&](const Endpoint& a) { return a.posted_ns <= waiter.end_ns; });
      cause = later != arrivals.begin() ? &later[-1] : &waiter;
    }
    // Whether a rank waits for its own group of an intercommunicator is up to the library.
    const bool is_sure =
        is_whole && !(waiter.is(Endpoint::kTwoGroups) && cause != &waiter && cause->peer == waiter.peer);
    if (!is_sure && !ends_soon_after(waiter.start_ns, cause->posted_ns, waiter.end_ns)) {
      add_unknown_wait(waiter, waits);
    } else if (waiter.is(Endpoint::kEveryone) || cause->posted_ns - waiter.start_ns >= kShortestWaitNs) {
      waits.push_back(wait_for(waiter, *cause, Wait::Kind::kCollective));
      waits.back().with_everyone = waiter.is(Endpoint::kEveryone);
    }
  }
}

// Either end is settled without the other if its kernel ended before that was launched.
void find_message_waits(const std::vector<Endpoint>& ends, bool is_whole, std::vector<Wait>& waits) {
  const auto send = std::ranges::find_if(ends, [](const Endpoint& end) { return end.is(Endpoint::kSends); });
  const auto receive =
      std::ranges::find_if(ends, [](const Endpoint& end) { return end.is(Endpoint::kReceives); });
  if (send == ends.end() || receive == ends.end()) {
    if (!is_whole) add_unknown_wait(ends.front(), waits);
    return;
  }
  if (std::min(send->posted_ns, receive->end_ns) - receive->start_ns >= kShortestWaitNs) {
    waits.push_back(wait_for(*receive, *send, Wait::Kind::kLateSender));
  }
  find_late_receiver(*send, *receive, waits);
}

// Every host gives a bound on every other. The tight ones are those of the host that came last, which is the
// one that waited least, whatever its clock says.
void find_crossings(const std::vector<Endpoint>& arrivals, Matches& matches) {
  struct Stay {
    int64_t entered_ns = 0;
    int64_t left_ns = INT64_MAX;

    [[nodiscard]] int64_t length_ns() const { return std::max<int64_t>(left_ns - entered_ns, 0); }
  };
  if (std::ranges::none_of(arrivals, [](const Endpoint& a) { return a.is(Endpoint::kEveryone); })) return;
  std::map<uint32_t, Stay> stays;
  for (const Endpoint& arrival : arrivals) {
    Stay& stay = stays[matches.job.hosts[arrival.member]];
    stay.entered_ns = std::max(stay.entered_ns, arrival.posted_ns);
    if (arrival.end_ns != 0 && arrival.is(Endpoint::kEveryone)) {
      stay.left_ns = std::min(stay.left_ns, arrival.end_ns);
    }
  }
  std::erase_if(stays, [](const auto& entry) { return entry.second.left_ns == INT64_MAX; });
  const auto hub = std::min_element(stays.begin(), stays.end(), [](const auto& a, const auto& b) {
    return a.second.length_ns() < b.second.length_ns();
  });
  for (const auto& [host, stay] : stays) {
    if (host == hub->first) continue;
    const Stay& late = hub->second;
    matches.crossings.push_back({hub->first, host, late.entered_ns, stay.left_ns, stay.length_ns()});
    matches.crossings.push_back({host, hub->first, stay.entered_ns, late.left_ns, late.length_ns()});
  }
}

}  // namespace

void Mailbox::add_receives(std::span<const Endpoint> receives) {
  receives_.insert(receives_.end(), receives.begin(), receives.end());
  has_news_ |= !receives.empty();
}

void Mailbox::prefetch_contacts() const {
  for (uint32_t left = used_contacts_; left != 0; left &= left - 1) {
    prefetch_items(&(*contacts_)[std::countr_zero(left)], 1);
  }
}

[[gnu::always_inline]] inline void Mailbox::find_late_sender(const Endpoint& send, const Endpoint& receive,
                                                             Matches& matches) {
  if (!contacts_) contacts_ = std::make_unique<Contacts>();
  const uint32_t index = static_cast<uint32_t>(send.member) * 0x9e37'79b9U >> 27U;
  Contact& contact = (*contacts_)[index];
  if (contact.peer != send.member) {
    contact = {.peer = send.member};
    used_contacts_ |= 1U << index;
  }
  // The messages that one call ends are one contact.
  if (contact.end_ns <= receive.start_ns) contact.before_ns = contact.last_ns;
  contact.last_ns = {send.posted_ns, std::max(send.posted_ns, receive.start_ns)};
  contact.end_ns = std::max(contact.end_ns, receive.end_ns);

  if (std::min(send.posted_ns, receive.end_ns) - receive.start_ns < kShortestWaitNs) return;
  Wait wait = wait_for(receive, send, Wait::Kind::kLateSender);
  std::tie(wait.cause_since_ns, wait.since_ns) = contact.before_ns;
  add_message_wait(wait, receive, matches.waits);
}

void Mailbox::join_halves(const Endpoint& send, const Endpoint& half, Matches& matches) {
  const std::pair key{channel_of(send, send.member), send.posted_ns};
  const auto other = halves_.lower_bound(key);
  if (other == halves_.end() || other->first != key ||
      other->second.is(Endpoint::kCompletion) == half.is(Endpoint::kCompletion)) {
    halves_.emplace(key, half);
    return;
  }
  const bool completes = half.is(Endpoint::kCompletion);
  find_late_receiver(completes ? half : other->second, completes ? other->second : half, matches.waits);
  halves_.erase(other);
}

inline void Mailbox::pair_up(const Endpoint& send, const Endpoint& receive, Matches& matches) {
  const bool is_certain = !send.is(Endpoint::kAmbiguous) && !receive.is(Endpoint::kAmbiguous);
  const std::vector<uint32_t>& hosts = matches.job.hosts;
  if (matches.finds_crossings && is_certain && hosts[send.member] != hosts[receive.member]) {
    matches.crossings.emplace_back() = {hosts[send.member], hosts[receive.member], send.posted_ns,
                                        receive.end_ns, receive.end_ns - receive.start_ns};
  }
  if (matches.purpose == Purpose::kClocks) return;
  constexpr Endpoint kUnknown{.flags = Endpoint::kAmbiguous};
  if (is_certain) {
    find_late_sender(send, receive, matches);
  } else {
    add_unknown_wait(receive, matches.waits);
  }
  if (send.is(Endpoint::kUnderWay)) [[unlikely]] {
    join_halves(send, is_certain ? receive : kUnknown, matches);
  } else {
    find_late_receiver(send, is_certain ? receive : kUnknown, matches.waits);
  }
}

void Mailbox::match(const std::vector<bool>& closed, const Mailbox& following, Matches& matches) {
  has_news_ = false;
  prefetch_contacts();
  // The receives of each channel are linked from the first to the last.
  thread_local ChannelTable first;
  thread_local std::vector<uint32_t> next;
  thread_local std::vector<uint32_t> partners;
  thread_local std::vector<Endpoint> unmatched;
  first.reset(std::min<size_t>(receives_.size(), 32));
  next.resize(receives_.size());
  partners.assign(receives_.size(), kNone);
  for (size_t i = receives_.size(); i-- > 0;) {
    next[i] = static_cast<uint32_t>(std::exchange(first[channel_of(receives_[i], receives_[i].peer)], i + 1));
  }
  unmatched.clear();
  for (uint32_t i = 0; i < sends_.size(); ++i) {
    const Endpoint& send = sends_[i];
    if (uint64_t* head = first.get(channel_of(send, send.member)); head != nullptr && *head != 0) {
      partners[*head - 1] = i;
      *head = next[*head - 1];
    } else if (!closed[send.peer]) {
      unmatched.push_back(send);
    } else {
      pair_up(send, {.flags = Endpoint::kAmbiguous}, matches);
      if (unreceived_.size() < kMostUnreceived) unreceived_.push_back(send);
    }
  }
  size_t kept = 0;
  for (size_t i = 0; i < receives_.size(); ++i) {
    if (i < following.receives_.size()) __builtin_prefetch(&following.receives_[i]);
    if (i < following.sends_.size()) __builtin_prefetch(&following.sends_[i]);
    if (partners[i] != kNone) {
      pair_up(sends_[partners[i]], receives_[i], matches);
    } else if (closed[receives_[i].peer]) {
      add_unknown_wait(receives_[i], matches.waits);
    } else {
      receives_[kept++] = receives_[i];
    }
  }
  receives_.resize(kept);
  sends_.assign(unmatched.begin(), unmatched.end());
  if (matches.purpose == Purpose::kWaits) {
    for (const Endpoint& completion : completions_) join_halves(completion, completion, matches);
  }
  completions_.clear();
}

void OpenCollectives::add(std::span<const Endpoint> arrivals) {
  for (const Endpoint& arrival : arrivals) {
    Instance& instance = open_[channel_of(arrival, 0)];
    instance.arrivals.push_back(arrival);
    instance.end_ns = std::max({instance.end_ns, arrival.posted_ns, arrival.end_ns});
  }
}

void OpenCollectives::settle_on_gpus(std::vector<Endpoint>& arrivals, bool is_whole, Matches& matches) {
  std::ranges::sort(arrivals, {}, [](const Endpoint& a) { return std::pair(a.member, a.posted_ns); });
  const Endpoint first = arrivals.front();
  if (std::ranges::any_of(arrivals, [&](const Endpoint& other) { return other.peer != first.peer; })) {
    const auto order = [](const Endpoint& a) { return std::tie(a.posted_ns, a.communicator, a.tag); };
    if (mismatch_.empty() || order(first) < order(mismatch_.front())) mismatch_ = arrivals;
    for (const Endpoint& arrival : arrivals) add_unknown_wait(arrival, matches.waits);
  } else if (first.is(Endpoint::kSends) || first.is(Endpoint::kReceives)) {
    find_message_waits(arrivals, is_whole && !first.is(Endpoint::kPartial), matches.waits);
  } else {
    find_waits(arrivals, is_whole && !first.is(Endpoint::kPartial), matches.waits);
  }
}

void OpenCollectives::settle(int64_t left_ns, int64_t whole_until_ns, Matches& matches) {
  for (auto entry = open_.begin(); entry != open_.end();) {
    auto& [arrivals, end_ns] = entry->second;
    if (end_ns > left_ns) {
      ++entry;
      continue;
    }
    if (matches.finds_crossings) find_crossings(arrivals, matches);
    if (matches.purpose == Purpose::kWaits && arrivals.front().is(Endpoint::kOnGpu)) {
      settle_on_gpus(arrivals, end_ns < whole_until_ns, matches);
    } else if (matches.purpose == Purpose::kWaits) {
      find_waits(arrivals, end_ns < whole_until_ns, matches.waits);
    }
    entry = open_.erase(entry);
  }
}

}  // namespace strait::analysis::waits
