// This folder turns the calls of one process into the ends of its messages and collectives. It alone knows
// the rules by which those are paired; waits, Perfetto, rocpd and OTF2 all take their endpoints from here.
//
// The messages of one channel (communicator, sender, receiver and tag) go, in the order in which they were
// sent, to receives in the order in which those were posted. So the k-th send and the k-th receive are one
// message, and no other rank's log is needed to find k. The parts of a collective share a communicator and a
// sequence number. An endpoint's flags say where a cancellation, a wildcard or a race leaves this in doubt.
//
// A new layer needs no code here. Its table gives its functions their operations and its fields their roles
// (format/meaning.h), and its paradigm must be one that is_between_ranks(). Operations that run on a GPU
// come from gpu_stream.h instead.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "reading/analysis/endpoints/endpoint.h"
#include "reading/analysis/finding.h"

namespace strait::analysis::endpoints {

using format::FieldKind;

// An endpoint, from the call that posts it until it is released.
struct Post {
  // kArrival: at a collective. kUnmatched: it may have waited for other ranks, and nothing says for which.
  enum class Kind : uint8_t { kSend, kReceive, kArrival, kUnmatched, kDropped };

  Endpoint end;
  uint64_t order;       // twice the request; a blocking call has none, and comes just after the latest
  int64_t returned_ns;  // from the call that posted it
  int64_t received_ns;  // the end of the call that got the message, even if a probe did the waiting
  uint32_t thread;
  Kind kind;
  bool done;
  bool announced;  // an earlier release had it unfinished
  bool was_held;   // by an earlier release
};

inline constexpr auto kAnyRank = [](int64_t /*rank*/) { return true; };

// Add calls in the order in which they end, and release what they posted now and then. What runs for every
// call is in this header, so that it becomes part of the sweep's loop.
class Stream {
 public:
  using Visit = std::function<void(const Post&)>;

  // `meet`, if given, gets each send as it is posted and each receive as its message becomes known.
  explicit Stream(const trace::Process& process, Visit meet = {});

  // Takes a call that is_between_ranks(). What it blocks on gets the times, the flags and `blocked_in` of
  // `blocking`. Returns its part in a collective, if it has one, which is valid until the next call.
  // To save time, it may leave out the messages of a peer for which `matters(rank)` is false.
  Endpoint* add(const trace::Call& call, const Endpoint& blocking, auto matters);
  // Calls are missing from here on, so counting no longer pairs messages. Collectives have their numbers.
  void note_gap() { has_gap_ = true; }

  // Visits the posts whose place is settled, those of one channel in its order. An unfinished send or arrival
  // comes once now and once when it is done. An unfinished receive comes only if `is_last` or after a gap.
  void release(bool is_last, auto visit);

  [[nodiscard]] bool has_gap() const { return has_gap_; }
  [[nodiscard]] size_t unreleased() const { return posts_.size(); }
  // The end of the last call that blocked on an endpoint.
  [[nodiscard]] int64_t blocked_until_ns() const { return blocked_until_ns_; }
  // The end of a send or a collective does not repeat its size, which is at most this.
  [[nodiscard]] int64_t most_request_bytes() const { return most_request_bytes_; }
  // Its latest collective, by communicator. Only of a process that did not finish.
  [[nodiscard]] const std::map<uint64_t, int64_t>& sequences() const { return sequences_; }

  // Where thousands of streams take turns, one buffer that stays in the cache can serve them all.
  void borrow(std::vector<Post>& buffer);
  void give_back(std::vector<Post>& buffer);
  // Frees the memory for posts, if there is much more than they and `spare` others need.
  void shrink(size_t spare);
  void prefetch() const { prefetch_items(posts_.data(), posts_.size()); }

 private:
  static constexpr ptrdiff_t kNearPosts = 8;

  static uint16_t small_flag(int64_t bytes) {
    return static_cast<uint64_t>(bytes) <= kSmallMessageBytes ? Endpoint::kSmall : 0;
  }

  void add_transfers(const trace::Call& call, const Endpoint& blocking, auto matters);
  void add_event(const trace::Call& call, const trace::Event& event, const Endpoint& blocking, auto matters);
  Endpoint* add_other(const trace::Call& call, const Endpoint& blocking);
  Endpoint* add_collective(const trace::Call& call, const Endpoint& blocking);
  void add_probe(const trace::Call& call, const Endpoint& blocking);
  Post& post(const trace::Call& call, Post::Kind kind, int64_t request, const Endpoint& blocking);
  [[gnu::cold]] Post& sort_last_post();
  void post_unmatched(const trace::Call& call, int64_t request, const Endpoint& blocking);
  std::vector<Post>::iterator first_post_of(int64_t request);
  void complete(const trace::Call& call, const trace::Event& event, int64_t request,
                const Endpoint& blocking);
  void block(Endpoint& end, const Endpoint& blocking);
  void take_message(const trace::Event& event, Post& receive);
  void take_probe(Endpoint& receive);
  void mark_races();
  [[nodiscard]] size_t settle_cancellations(bool is_last);

  const trace::Process& process_;
  Visit meet_;
  std::vector<Post> posts_;  // by order
  std::vector<Endpoint> probed_;
  uint64_t last_request_ = 0;
  int64_t blocked_until_ns_ = -1;
  int64_t most_request_bytes_ = 0;
  bool has_gap_ = false;
  const bool has_threads_;
  const bool cancels_;
  bool knows_all_cancellations_ = false;
  std::set<int64_t> cancelled_;  // requests
  std::set<uint64_t> channels_in_doubt_;
  std::map<uint64_t, int64_t> sequences_;
  std::map<uint64_t, int32_t> fences_;  // how many had no number, by window
};

[[gnu::always_inline]] inline void Stream::block(Endpoint& end, const Endpoint& blocking) {
  end.blocked_in = blocking.blocked_in;
  end.start_ns = blocking.start_ns;
  end.end_ns = blocked_until_ns_ = blocking.end_ns;
  end.flags |= blocking.flags;
}

[[gnu::always_inline]] inline Post& Stream::post(const trace::Call& call, Post::Kind kind, int64_t request,
                                                 const Endpoint& blocking) {
  last_request_ = std::max(last_request_, static_cast<uint64_t>(request));
  const uint64_t order = request != 0 ? 2 * static_cast<uint64_t>(request) : 2 * last_request_ + 1;
  static constexpr Post kBlank{};
  Post* added = &posts_.emplace_back(kBlank);
  added->end.member = blocking.member;
  added->end.stretch = blocking.stretch;
  added->end.posted_by = blocking.blocked_in;
  added->end.posted_ns = call.start_ns;
  added->order = order;
  added->returned_ns = call.end_ns;
  added->thread = call.thread;
  added->kind = kind;
  added->done = request == 0;
  if (request == 0) block(added->end, blocking);
  return added == posts_.data() || added[-1].order <= order ? *added : sort_last_post();
}

[[gnu::always_inline]] inline void Stream::take_message(const trace::Event& event, Post& receive) {
  receive.end.peer = static_cast<int32_t>(event.get(FieldKind::kSource));
  receive.end.tag = static_cast<int32_t>(event.get(FieldKind::kReceiveTag));
  receive.end.flags |= small_flag(event.get(FieldKind::kBytesReceived));
  receive.received_ns = receive.end.end_ns;
  if (!probed_.empty()) take_probe(receive.end);
  if (meet_) meet_(receive);
}

// Or where it would be. Most requests are recent, and have one post each.
[[gnu::always_inline]] inline std::vector<Post>::iterator Stream::first_post_of(int64_t request) {
  const uint64_t order = 2 * static_cast<uint64_t>(request);
  if (const uint64_t newer = last_request_ - static_cast<uint64_t>(request); newer < posts_.size()) {
    const auto at = posts_.end() - 1 - static_cast<ptrdiff_t>(newer);
    if (at->order == order && (at == posts_.begin() || at[-1].order != order)) return at;
  }
  const auto near = posts_.end() - std::min(std::ssize(posts_), kNearPosts);
  auto at = posts_.end();
  while (at != near && at[-1].order >= order) --at;
  return at != near ? at : std::ranges::lower_bound(posts_.begin(), near, order, {}, &Post::order);
}

[[gnu::always_inline]] inline void Stream::complete(const trace::Call& call, const trace::Event& event,
                                                    int64_t request, const Endpoint& blocking) {
  const uint64_t order = 2 * static_cast<uint64_t>(request);
  for (auto at = first_post_of(request); at != posts_.end() && at->order == order; ++at) {
    Post& ended = *at;
    ended.done = true;
    block(ended.end, blocking);
    if (ended.kind != Post::Kind::kReceive) continue;
    if (event.has(FieldKind::kSource)) {
      take_message(event, ended);
    } else {
      ended.kind = Post::Kind::kDropped;
    }
  }
  if (has_gap_ && call.returned()) post_unmatched(call, 0, blocking);
}

[[gnu::always_inline]] inline void Stream::add_event(const trace::Call& call, const trace::Event& event,
                                                     const Endpoint& blocking, auto matters) {
  const int64_t request = event.get(FieldKind::kRequest);
  const int64_t to = event.get(FieldKind::kDestination, format::kNoPeer);
  const int64_t from = request != 0 ? event.get(FieldKind::kWantedSource, format::kNoPeer)
                                    : event.get(FieldKind::kSource, format::kNoPeer);
  if (has_gap_) {
    if (request == 0 && (to != format::kNoPeer || from != format::kNoPeer)) post_unmatched(call, 0, blocking);
    return;
  }
  if (to != format::kNoPeer && matters(to)) {
    Post& send = post(call, Post::Kind::kSend, request, blocking);
    send.end.communicator = communicator_of(process_, event, call);
    send.end.peer = static_cast<int32_t>(to);
    send.end.tag = static_cast<int32_t>(event.get(FieldKind::kSendTag));
    send.end.flags |= small_flag(event.get(FieldKind::kBytesSent));
    if (request != 0) most_request_bytes_ = std::max(most_request_bytes_, event.get(FieldKind::kBytesSent));
    if (meet_) meet_(send);
  }
  if (from != format::kNoPeer && (from == format::kAnyPeer || matters(from))) {
    Post& receive = post(call, Post::Kind::kReceive, request, blocking);
    receive.end.communicator = communicator_of(process_, event, call);
    receive.end.peer = static_cast<int32_t>(from);
    receive.end.tag = static_cast<int32_t>(event.get(FieldKind::kWantedTag));
    if (request == 0) take_message(event, receive);
  }
  // A persistent collective is started without a sequence number.
  if (request != 0 && !event.has(FieldKind::kDestination) && !event.has(FieldKind::kWantedSource) &&
      event.has(FieldKind::kCommunicator) && !event.has(FieldKind::kTarget)) {
    post_unmatched(call, request, blocking);
  }
}

[[gnu::always_inline]] inline void Stream::add_transfers(const trace::Call& call, const Endpoint& blocking,
                                                         auto matters) {
  // A send that never returned has its place in the order all the same.
  const bool took_place = call.state == trace::CallState::kReturned || call.state == trace::CallState::kOpen;
  if (took_place && call.has(FieldKind::kCommunicator)) add_event(call, call, blocking, matters);
  for (const trace::Event& note : call.notes) {
    if (const int64_t ended = note.get(FieldKind::kEndedRequest)) {
      complete(call, note, ended, blocking);
    } else {
      add_event(call, note, blocking, matters);
    }
  }
}

[[gnu::always_inline]] inline Endpoint* Stream::add(const trace::Call& call, const Endpoint& blocking,
                                                    auto matters) {
  using format::Operation;
  const Operation operation = call.function->meaning.operation;
  if ((operation >= Operation::kSend && operation <= Operation::kSendReceive) ||
      (operation >= Operation::kStart && operation <= Operation::kTest)) {
    add_transfers(call, blocking, matters);
    return nullptr;
  }
  return add_other(call, blocking);
}

// A receive is held back while one that was posted before it might still turn out to have taken a message of
// its channel. If the log ends first, it stays unknown which message it took.
void Stream::release(bool is_last, auto visit) {
  if (has_threads_) mark_races();
  const Post* first_held_send = posts_.data() + (cancels_ ? settle_cancellations(is_last) : posts_.size());
  const bool is_closed = is_last || has_gap_;
  std::vector<Endpoint> wildcards;
  thread_local ChannelTable open_channels;
  bool any_open = false;
  Post* kept = posts_.data();
  for (Post& next : posts_) {
    if (next.done && !any_open && &next < first_held_send) [[likely]] {
      visit(std::as_const(next));
      continue;
    }
    Endpoint& end = next.end;
    bool is_held = false;
    if (next.kind == Post::Kind::kSend) {
      is_held = &next >= first_held_send;
    } else if (next.kind == Post::Kind::kReceive && !next.done) {
      if (!std::exchange(any_open, true)) open_channels.reset(8);
      if (end.peer == format::kAnyPeer || end.tag == format::kAnyTag) wildcards.push_back(end);
      open_channels[channel_of(end, end.peer)] = 1;
      is_held = !is_closed;
    } else if (next.kind == Post::Kind::kReceive && any_open) {
      const uint16_t doubt =
          std::ranges::any_of(wildcards, [&](const Endpoint& open) { return could_take(open, end); })
              ? Endpoint::kInDoubt
          : open_channels.get(channel_of(end, end.peer)) != nullptr ? Endpoint::kAfterOpenReceive
                                                                    : 0;
      is_held = doubt != 0 && !is_closed;
      if (is_closed) end.flags |= doubt;
    }
    if (!is_held && (next.done || !next.announced)) visit(std::as_const(next));
    if (!is_held && (next.done || next.kind == Post::Kind::kReceive)) continue;
    (is_held ? next.was_held : next.announced) = true;
    *kept++ = next;
  }
  posts_.resize(kept - posts_.data());
}

}  // namespace strait::analysis::endpoints
