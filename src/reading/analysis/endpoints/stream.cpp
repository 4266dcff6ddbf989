#include "reading/analysis/endpoints/stream.h"

#include "reading/trace/each_call.h"

namespace strait::analysis::endpoints {
namespace {

using enum format::FieldKind;
using format::FieldRole;
using format::Operation;
using trace::Call;

constexpr size_t kMostProbes = 16;

bool is_cancel(const trace::Function* function) {
  return function != nullptr && function->is(Operation::kCancel);
}

}  // namespace

Stream::Stream(const trace::Process& process, Visit meet)
    : process_(process),
      meet_(std::move(meet)),
      has_threads_(process.threads.size() > 1),
      cancels_(std::ranges::any_of(process.functions, is_cancel)) {}

// The calls of several threads may end in another order than they took their requests in.
Post& Stream::sort_last_post() {
  Post* added = &posts_.back();
  for (; added != posts_.data() && added[-1].order > added->order; --added) std::swap(added[-1], added[0]);
  return *added;
}

void Stream::post_unmatched(const Call& call, int64_t request, const Endpoint& blocking) {
  post(call, Post::Kind::kUnmatched, request, blocking);
}

Endpoint* Stream::add_other(const Call& call, const Endpoint& blocking) {
  if (call.state == trace::CallState::kFailed || call.state == trace::CallState::kLastTotalled) {
    return nullptr;
  }
  const format::Meaning meaning = call.function->meaning;
  const bool is_collective = call.has(FieldRole::kSequence) || meaning.is(Operation::kFence) ||
                             meaning.is(Operation::kLeave) || meaning.is(format::kFormsGroup);
  if (is_collective && !meaning.is(format::kPersistent)) return add_collective(call, blocking);
  // Polling for a value or a lock is waiting for whichever rank provides it.
  const bool ends_polling = meaning.is(Operation::kOtherOneSided) && blocking.is(Endpoint::kUncharged);
  if (meaning.is(Operation::kProbe)) {
    add_probe(call, blocking);
  } else if (meaning.is(Operation::kCancel)) {
    const int64_t request = call.get(FieldRole::kSubjectRequest);
    const auto at = first_post_of(request);
    if (at != posts_.end() && at->kind == Post::Kind::kSend) cancelled_.insert(request);
  } else if ((meaning.is(format::kMayWait) || ends_polling) && !call.has(kRequest)) {
    post_unmatched(call, 0, blocking);
  } else {
    add_transfers(call, blocking, kAnyRank);
  }
  return nullptr;
}

Endpoint* Stream::add_collective(const Call& call, const Endpoint& blocking) {
  const format::Meaning meaning = call.function->meaning;
  const bool forms_group = meaning.is(format::kFormsGroup);
  // Fences come in one order on all ranks, but without a number a gap spoils the count.
  const bool is_counted = meaning.is(Operation::kFence) && !call.has(FieldRole::kSequence);
  if ((forms_group && call.notes.empty()) || (is_counted && has_gap_)) {
    post_unmatched(call, 0, blocking);
    return nullptr;
  }
  const trace::Communicator members =
      process_.communicator((forms_group ? call.notes.front() : call).get(kCommunicator));
  // A process may leave the jobs of two layers, and neither call need name a communicator.
  const int64_t unnumbered = meaning.is(Operation::kLeave) ? -static_cast<int64_t>(meaning.paradigm) : 0;
  const int64_t sequence =
      is_counted ? ++fences_[members.identity] : call.get(FieldRole::kSequence, unnumbered);
  if (!process_.finished && sequence >= 0) sequences_[members.identity] = sequence;
  // The root's own group only passes MPI_PROC_NULL, and nobody waits for that.
  if (members.is_inter() && call.get(FieldRole::kRoot) == format::kNoPeer) return nullptr;
  if (call.has(kRequest)) {
    most_request_bytes_ = std::max({most_request_bytes_, call.get(kBytesSent), call.get(kBytesReceived)});
  }
  if (members.side == format::kUnknownPeer) {
    post_unmatched(call, call.get(kRequest), blocking);
    return nullptr;
  }
  Endpoint& arrival = post(call, Post::Kind::kArrival, call.get(kRequest), blocking).end;
  arrival.communicator = members.identity;
  arrival.tag = static_cast<int32_t>(sequence);
  // A collective between two groups need not wait for its own, nor one that moves nothing for anyone.
  if (members.is_inter()) {
    arrival.flags |= Endpoint::kTwoGroups;
    arrival.peer = members.side;
  } else if (meaning.all_wait_for_all() && call.get(kBytesSent, 1) != 0 &&
             call.state != trace::CallState::kOpen) {
    arrival.flags |= Endpoint::kEveryone;
  }
  if (meaning.is(Operation::kLeave)) arrival.flags |= Endpoint::kUncharged;
  if (meaning.all_wait_for_root() && call.get(FieldRole::kRoot, format::kNoPeer) == process_.rank) {
    arrival.flags |= Endpoint::kRoot;
  }
  return &arrival;
}

void Stream::add_probe(const Call& call, const Endpoint& blocking) {
  if (call.notes.empty()) return;
  const trace::Event& found = call.notes.front();
  Endpoint probe = blocking;
  probe.communicator = communicator_of(process_, call, call);
  probe.peer = static_cast<int32_t>(found.get(kPeer, found.get(kWantedSource)));
  probe.tag = static_cast<int32_t>(found.get(kTag, found.get(kWantedTag)));
  if (std::ranges::none_of(probed_, [&](const Endpoint& earlier) { return could_take(earlier, probe); })) {
    if (probed_.size() == kMostProbes) probed_.erase(probed_.begin());
    probed_.push_back(probe);
  }
  add_transfers(call, blocking, kAnyRank);
}

// A program that probes first has done its waiting there.
void Stream::take_probe(Endpoint& receive) {
  const auto probe = std::ranges::find_if(probed_, [&](const Endpoint& p) { return could_take(p, receive); });
  if (probe == probed_.end()) return;
  receive.blocked_in = probe->blocked_in;
  receive.start_ns = probe->start_ns;
  receive.end_ns = probe->end_ns;
  receive.flags |= probe->flags;
  probed_.erase(probe);
}

// MPI gives no order to what two threads post on one channel at the same time.
void Stream::mark_races() {
  const auto is_foreign = [&](const Post& other) { return other.thread != posts_.front().thread; };
  if (std::ranges::none_of(posts_, is_foreign)) return;
  ChannelTable latest;
  for (size_t i = 0; i < posts_.size(); ++i) {
    Post& next = posts_[i];
    if (next.kind != Post::Kind::kSend && (next.kind != Post::Kind::kReceive || !next.done)) continue;
    uint64_t& entry = latest[mix(channel_of(next.end, next.end.peer), static_cast<uint64_t>(next.kind))];
    if (entry != 0) {
      Post& before = posts_[entry - 1];
      if (before.thread != next.thread && next.end.posted_ns < before.returned_ns) {
        before.end.flags |= Endpoint::kRaced;
        next.end.flags |= Endpoint::kRaced;
      }
    }
    entry = i + 1;
  }
}

// A log says that the program asked to cancel a send, and not whether the library did. From that send on,
// counting no longer tells which message of its channel went to which receive. So in a process that cancels,
// an unfinished send and those after it are held back for one release. Only if it is unfinished even then is
// the log searched for all its cancellations. Returns the position from which sends are held back.
size_t Stream::settle_cancellations(bool is_last) {
  const auto is_open = [](const Post& next) { return next.kind == Post::Kind::kSend && !next.done; };
  const auto is_overdue = [&](const Post& next) { return is_open(next) && (next.was_held || has_gap_); };
  if (!knows_all_cancellations_ && !is_last && std::ranges::any_of(posts_, is_overdue)) {
    trace::for_each_call(process_, nullptr, [&](const Call& call) {
      if (is_cancel(call.function)) cancelled_.insert(call.get(FieldRole::kSubjectRequest));
    });
    knows_all_cancellations_ = true;
  }
  size_t at = 0;
  for (; at < posts_.size() && (knows_all_cancellations_ || is_last || !is_open(posts_[at])); ++at) {
    Post& next = posts_[at];
    const bool has_request = next.order % 2 == 0;
    const auto request = static_cast<int64_t>(next.order / 2);
    const bool is_cancelled = has_request && cancelled_.contains(request);
    if (next.kind != Post::Kind::kSend || next.announced || (!is_cancelled && channels_in_doubt_.empty())) {
      continue;
    }
    const uint64_t channel = channel_of(next.end, next.end.peer);
    if (is_cancelled) channels_in_doubt_.insert(channel);
    if (channels_in_doubt_.contains(channel)) next.end.flags |= Endpoint::kInDoubt;
  }
  return at;
}

void Stream::borrow(std::vector<Post>& buffer) {
  buffer.assign(posts_.begin(), posts_.end());
  posts_.swap(buffer);
}

void Stream::give_back(std::vector<Post>& buffer) {
  posts_.swap(buffer);
  posts_.assign(buffer.begin(), buffer.end());
  shrink(2);
}

void Stream::shrink(size_t spare) {
  if (posts_.capacity() > 4 * (posts_.size() + spare)) posts_.shrink_to_fit();
}

}  // namespace strait::analysis::endpoints
