#include "reading/analysis/waits/member_reader.h"

#include <algorithm>
#include <utility>

#include "base/prefetch.h"
#include "reading/analysis/channel_table.h"
#include "reading/analysis/process_sums.h"
#include "reading/trace/members.h"

namespace strait::analysis::waits {
namespace {

using enum format::FieldKind;
using trace::Call;
using trace::CallState;
using trace::Event;

constexpr int32_t kAnyMember = -1;
constexpr size_t kMostProbes = 16;
constexpr size_t kNearPosts = 8;
// No network is slower than this.
constexpr int64_t kLongestLatencyNs = 1'000'000;
constexpr double kMostNsPerByte = 10;

uint8_t small_flag(int64_t bytes) {
  return static_cast<uint64_t>(bytes) <= kSmallMessageBytes ? End::kSmall : 0;
}

bool could_take(const End& wanted, const End& message) {
  return wanted.communicator == message.communicator &&
         (wanted.peer == kAnyMember || wanted.peer == message.peer) &&
         (wanted.tag == format::kAnyTag || wanted.tag == message.tag);
}

}  // namespace

MemberReader::MemberReader(const Roster& roster, int32_t member, std::span<const Role> roles, Purpose purpose,
                           Progress* progress)
    : roster_(roster),
      process_(*roster.processes[member]),
      member_(member),
      roles_(roles),
      purpose_(purpose),
      reader_(std::make_unique<trace::ProcessReader>(process_, progress, trace::NoCoreSpans::kDelivered)),
      life_{.rank = process_.rank} {
  blocking_.member = member;
}

[[gnu::always_inline]] inline uint64_t MemberReader::communicator(const Call& call,
                                                                  const Event& event) const {
  return process_.communicator(event.get(kCommunicator, call.get(kCommunicator))).identity;
}

[[gnu::always_inline]] inline bool MemberReader::matters(int32_t peer) const {
  return purpose_ == Purpose::kWaits || peer == kAnyMember ||
         (peer != roster_.nobody() && roster_.hosts[peer] != roster_.hosts[member_]);
}

[[gnu::always_inline]] inline void MemberReader::block(End& end) {
  end.blocked_in = blocking_.blocked_in;
  end.start_ns = blocking_.start_ns;
  end.end_ns = blocked_until_ns_ = blocking_.end_ns;
  end.flags |= blocking_.flags;
}

[[gnu::always_inline]] inline End& MemberReader::post(const Call& call, Post::Kind kind, int64_t request) {
  last_request_ = std::max(last_request_, static_cast<uint64_t>(request));
  const uint64_t order = request != 0 ? 2 * static_cast<uint64_t>(request) : 2 * last_request_ + 1;
  static constexpr Post kBlank{};
  Post* added = &posts_.emplace_back(kBlank);
  added->end.member = member_;
  added->end.stretch = blocking_.stretch;
  added->end.posted_by = {call.function->index, call.site};
  added->end.posted_ns = call.start_ns;
  added->order = order;
  added->returned_ns = call.end_ns;
  added->thread = call.thread;
  added->kind = kind;
  added->done = request == 0;
  if (request == 0) block(added->end);
  // The calls of several threads may end in another order than they took their requests in.
  for (; added != posts_.data() && added[-1].order > order; --added) std::swap(added[-1], added[0]);
  return added->end;
}

// A program that probes first has done its waiting there.
[[gnu::always_inline]] inline void MemberReader::take_message(const Event& event, End& receive) {
  receive.peer = roster_.member(event.get(kSource));
  receive.tag = static_cast<int32_t>(event.get(kReceiveTag));
  receive.flags |= small_flag(event.get(kBytesReceived));
  for (auto probe = probed_.begin(); probe != probed_.end(); ++probe) {
    if (!could_take(*probe, receive)) continue;
    receive.blocked_in = probe->blocked_in;
    receive.start_ns = probe->start_ns;
    receive.end_ns = probe->end_ns;
    receive.flags |= probe->flags;
    probed_.erase(probe);
    break;
  }
}

[[gnu::always_inline]] inline void MemberReader::complete(const Call& call, const Event& event,
                                                          int64_t request) {
  const uint64_t order = 2 * static_cast<uint64_t>(request);
  // Most requests are recent, and have one post each.
  size_t at = posts_.size() - 1 - (last_request_ - static_cast<uint64_t>(request));
  if (at >= posts_.size() || posts_[at].order != order || (at != 0 && posts_[at - 1].order == order)) {
    const size_t near = posts_.size() - std::min(posts_.size(), kNearPosts);
    for (at = posts_.size(); at != near && posts_[at - 1].order >= order;) --at;
    if (at == near) {
      at = std::partition_point(posts_.begin(), posts_.begin() + static_cast<ptrdiff_t>(near),
                                [&](const Post& p) { return p.order < order; }) -
           posts_.begin();
    }
  }
  for (; at < posts_.size() && posts_[at].order == order; ++at) {
    Post& ended = posts_[at];
    ended.done = true;
    block(ended.end);
    if (ended.kind != Post::Kind::kReceive) continue;
    if (event.has(kSource)) {
      take_message(event, ended.end);
    } else {
      ended.kind = Post::Kind::kDropped;
    }
  }
  if (life_.has_gap && call.returned()) add_unknown_wait(blocking_, batch_->waits);
}

[[gnu::always_inline]] inline void MemberReader::add_event(const Call& call, const Event& event) {
  const int64_t request = event.get(kRequest);
  const int64_t to = event.get(kDestination, format::kNoPeer);
  const int64_t from =
      request != 0 ? event.get(kWantedSource, format::kNoPeer) : event.get(kSource, format::kNoPeer);
  if (life_.has_gap) {
    const bool blocks = request == 0 && (to != format::kNoPeer || from != format::kNoPeer);
    if (blocks) add_unknown_wait(blocking_, batch_->waits);
    return;
  }
  if (to != format::kNoPeer && matters(roster_.member(to))) {
    End& send = post(call, Post::Kind::kSend, request);
    send.communicator = communicator(call, event);
    send.peer = roster_.member(to);
    send.tag = static_cast<int32_t>(event.get(kSendTag));
    send.flags |= small_flag(event.get(kBytesSent));
    if (request != 0) most_request_bytes_ = std::max(most_request_bytes_, event.get(kBytesSent));
    if (cancelled_.any() && cancelled_.puts_in_doubt(channel_of(send, send.peer), request)) {
      send.flags |= End::kAmbiguous;
    }
  }
  const int32_t source = from == format::kAnyPeer ? kAnyMember : roster_.member(from);
  if (from != format::kNoPeer && matters(source)) {
    End& receive = post(call, Post::Kind::kReceive, request);
    receive.communicator = communicator(call, event);
    receive.peer = source;
    receive.tag = static_cast<int32_t>(event.get(kWantedTag));
    if (request == 0) take_message(event, receive);
  }
  // A persistent collective is started without a sequence number.
  if (request != 0 && event.has(kCommunicator) && !event.has(kDestination) && !event.has(kWantedSource) &&
      !event.has(kTarget)) {
    post(call, Post::Kind::kUnmatched, request);
  }
}

void MemberReader::add_probe(const Call& call) {
  if (call.notes.empty()) return;
  const Event& found = call.notes.front();
  End probe = blocking_;
  probe.communicator = communicator(call, call);
  probe.peer = roster_.member(found.get(kPeer, found.get(kWantedSource)));
  probe.tag = static_cast<int32_t>(found.get(kTag, found.get(kWantedTag)));
  if (std::none_of(probed_.begin(), probed_.end(), [&](const End& p) { return could_take(p, probe); })) {
    if (probed_.size() == kMostProbes) probed_.erase(probed_.begin());
    probed_.push_back(probe);
  }
  add_event(call, found);
}

// The first rank of its own group in an intercommunicator, or kUnknownPeer if a member is in another job.
std::optional<int64_t> MemberReader::side_of(const trace::Communicator& communicator) {
  if (roster_.recording->strings[communicator.label] == "MPI_COMM_WORLD" || communicator.identity == 0) {
    return {};
  }
  if (!sides_) {
    sides_.emplace();
    for (const auto& [identity, groups] : trace::read_groups(process_)) {
      if (groups[1].empty()) continue;
      const bool is_foreign = std::ranges::any_of(groups[1], [](const auto& run) { return run.first < 0; });
      (*sides_)[identity] = is_foreign ? format::kUnknownPeer : groups[0].front().first;
    }
  }
  const auto found = sides_->find(communicator.identity);
  return found != sides_->end() ? std::optional(found->second) : std::nullopt;
}

void MemberReader::add_collective(const Call& call, Role role) {
  if (role == Role::kFormsGroup && call.notes.empty()) return add_unknown_wait(blocking_, batch_->waits);
  const trace::Communicator members =
      process_.communicator((role == Role::kFormsGroup ? call.notes.front() : call).get(kCommunicator));
  const uint64_t identity = members.identity;
  const std::optional<int64_t> side = side_of(members);
  // A collective that moves nothing need not wait for anyone, nor one between two groups for its own.
  const bool everyone = role == Role::kEveryone && call.get(kBytesSent, 1) != 0 && !side;
  // Fences come in one order on all ranks, but without a number a gap spoils the count.
  if (role == Role::kFence && life_.has_gap) return add_unknown_wait(blocking_, batch_->waits);
  const int64_t sequence = role == Role::kFinalize || role == Role::kFormsGroup ? 0
                           : role == Role::kFence                               ? ++fences_[identity]
                                                                                : call.values[1];
  if (!process_.finished) life_.sequences[identity] = sequence;
  if (purpose_ == Purpose::kClocks && !everyone) return;
  // The root's own group only passes MPI_PROC_NULL, and nobody waits for that.
  if (side && call.get(kPeer) == format::kNoPeer) return;
  const bool is_foreign = side.value_or(0) < 0;
  End& arrival = post(call, is_foreign ? Post::Kind::kUnmatched : Post::Kind::kArrival, call.get(kRequest));
  if (side) {
    arrival.flags |= End::kTwoGroups;
    arrival.peer = static_cast<int32_t>(*side);
  }
  if (call.has(kRequest)) {
    most_request_bytes_ = std::max({most_request_bytes_, call.get(kBytesSent), call.get(kBytesReceived)});
  }
  arrival.communicator = identity;
  arrival.tag = static_cast<int32_t>(sequence);
  if (everyone && call.state != CallState::kOpen) {
    arrival.flags |= End::kEveryone;
    if (roster_.may_lack_cores && !threaded_) add_effort(arrival);
  }
  if (role == Role::kFinalize) arrival.flags |= End::kUncharged;
  if (role == Role::kFromRoot && call.get(kPeer) == process_.rank) arrival.flags |= End::kRoot;
}

void MemberReader::add_effort(End& arrival) {
  const Effort now{life_.end_ns - life_.start_ns - life_.mpi_ns - life_.no_core_ns, lacks_};
  const Effort before = std::exchange(efforts_[arrival.communicator], now);
  arrival.peer =
      static_cast<int32_t>(std::clamp<int64_t>((now.work_ns - before.work_ns) / 1000, 0, INT32_MAX));
  arrival.lacked_core = now.lacks != before.lacks;
}

void MemberReader::note_lack(const Call& span) {
  const bool in_mpi = span.within != nullptr && roles_[span.within->index] != Role::kNotMpi;
  Lack& lack = lack_by_thread_[span.thread];
  (in_mpi ? lack.inside_ns : lack.outside_ns) += time_without_core_ns(span);
}

// What does not fit the call fell between its polls.
void MemberReader::add_lack(const Call& call) {
  const auto entry = lack_by_thread_.extract(call.thread);
  if (!entry || purpose_ != Purpose::kWaits || blocking_.end_ns <= life_.start_ns) return;
  const Lack& lack = entry.mapped();
  const int64_t start_ns = blocking_.start_ns;
  const int64_t inside_ns = std::min(lack.inside_ns, call.end_ns - start_ns);
  const int64_t outside_ns = std::min(lack.outside_ns + lack.inside_ns - inside_ns, start_ns - done_ns_);
  const auto add = [&](int64_t from_ns, int64_t time_ns, int64_t end_ns) {
    batch_->waits.push_back({from_ns, from_ns + time_ns, end_ns});
    batch_->waits.back().member = member_;
    batch_->waits.back().kind = Wait::Kind::kNoCore;
    ++lacks_;
  };
  if (outside_ns > 0 && start_ns <= life_.end_ns) {
    add(start_ns - outside_ns, outside_ns, start_ns);
    life_.no_core_ns += outside_ns;
  }
  if (inside_ns > 0 && !life_.finalising) add(start_ns, inside_ns, call.end_ns);
}

void MemberReader::note_length(const Call& call) {
  if (call.point >= longest_.size()) longest_.resize(call.point + 1, {{}, -1});
  longest_[call.point] = {blocking_.blocked_in,
                          std::max(longest_[call.point].second, call.end_ns - blocking_.start_ns)};
}

void MemberReader::add_stall(const Call& call) {
  double bytes = 0;
  call.for_each_transfer([&](const Event& event) {
    const format::Volume volume = event.volume();
    bytes += static_cast<double>(volume.sent + volume.received);
    // The end of a send or a collective does not repeat its size.
    if (event.has(kEndedRequest) && !event.has(kSource)) bytes += static_cast<double>(most_request_bytes_);
  });
  const double explained_ns = kLongestLatencyNs + bytes * kMostNsPerByte;
  if (explained_ns >= static_cast<double>(call.time_ns())) return;
  batch_->waits.push_back({.start_ns = call.start_ns,
                           .until_ns = call.start_ns + static_cast<int64_t>(explained_ns),
                           .end_ns = call.end_ns,
                           .member = member_,
                           .kind = Wait::Kind::kStall});
}

[[gnu::always_inline]] inline void MemberReader::advance_time(const Call& call, Role role) {
  if (left_ns_ < 0) [[unlikely]] {
    life_.start_ns = life_.end_ns = left_ns_ = role == Role::kInit ? call.end_ns : call.start_ns;
    first_thread_ = call.thread;
    batch_->waits.push_back({left_ns_, left_ns_, left_ns_});
    batch_->waits.back().member = member_;
    batch_->waits.back().kind = Wait::Kind::kStart;
  }
  threaded_ |= call.thread != first_thread_;
  const int64_t worked_ns = std::max<int64_t>(call.start_ns - left_ns_, 0);
  since_stretch_ns_ += worked_ns;
  if (since_stretch_ns_ >= stretch_ns_ / 4) {
    blocking_.stretch = static_cast<uint16_t>(call.site);
    stretch_ns_ = worked_ns;
    since_stretch_ns_ = 0;
  }
  if (!life_.finalising) {
    life_.finalising = role == Role::kFinalize;
    const int64_t end_ns = life_.finalising ? call.start_ns : call.end_ns;
    life_.mpi_ns += std::max<int64_t>(end_ns - std::max(call.start_ns, life_.end_ns), 0);
    life_.end_ns = std::max(life_.end_ns, end_ns);
  }
  left_ns_ = std::max({left_ns_, call.end_ns, call.start_ns + call.span_ns});
  reached_ns_ = std::max(reached_ns_, call.end_ns);
}

[[gnu::always_inline]] inline void MemberReader::add_call(const Call& call, Role role) {
  advance_time(call, role);
  life_.has_gap |= call.end_ns >= reader_->state().gap_ns;
  if (call.empty_polls) {
    if (polled_ns_ == 0) polling_since_ns_ = call.start_ns;
    polled_ns_ += call.time_ns();
    return;
  }
  // Polls with much work between them overlap it with the transfer, and do not wait.
  const bool polled =
      polled_ns_ != 0 && polled_ns_ >= (call.start_ns - polling_since_ns_) / 4 && polled_ns_ > call.time_ns();
  polled_ns_ = 0;
  blocking_.blocked_in = {call.function->index, call.site};
  blocking_.flags = polled ? End::kUncharged : 0;
  blocking_.start_ns = polled ? polling_since_ns_ : call.start_ns;
  blocking_.end_ns = call.end_ns;
  if (!lack_by_thread_.empty()) [[unlikely]] {
    add_lack(call);
  }
  done_ns_ = call.end_ns;
  if (!process_.finished && call.returned() && role != Role::kInit) [[unlikely]] {
    note_length(call);
  }

  if (call.state == CallState::kFailed || call.state == CallState::kLastTotalled) return;
  if (role == Role::kPlain) [[likely]] {
    // A send that never returned has its place in the order all the same.
    if (call.state != CallState::kResultsOnly && call.has(kCommunicator)) add_event(call, call);
    for (const Event& note : call.notes) {
      if (const int64_t ended = note.get(kEndedRequest)) {
        complete(call, note, ended);
      } else {
        add_event(call, note);
      }
    }
  } else if (role == Role::kProbe) {
    add_probe(call);
  } else if (role == Role::kUnmatched) {
    add_unknown_wait(blocking_, batch_->waits);
  } else if (role != Role::kInit) {
    add_collective(call, role);
  }
  if (call.time_ns() > kLongestLatencyNs && blocked_until_ns_ == call.end_ns && !threaded_) add_stall(call);
}

// What it waited for never came, which is for the hang report to explain. Here it only takes its place.
void MemberReader::add_open_call(const Call& open, Role role) {
  Call call = open;
  call.end_ns = call.start_ns;
  add_call(call, role);
}

// MPI gives no order to what two threads post on one channel at the same time.
void MemberReader::mark_races() {
  ChannelTable latest;
  for (size_t i = 0; i < posts_.size(); ++i) {
    Post& next = posts_[i];
    if (next.kind != Post::Kind::kSend && (next.kind != Post::Kind::kReceive || !next.done)) continue;
    uint64_t& entry = latest[mix(channel_of(next.end, next.end.peer), static_cast<uint64_t>(next.kind))];
    if (entry != 0) {
      Post& before = posts_[entry - 1];
      if (before.thread != next.thread && next.end.posted_ns < before.returned_ns) {
        before.end.flags |= End::kAmbiguous;
        next.end.flags |= End::kAmbiguous;
      }
    }
    entry = i + 1;
  }
}

// A receive is held back while one that was posted before it might still turn out to have taken a message of
// its channel. If the log ends first, it stays unknown which message it took.
void MemberReader::release(Batch& batch) {
  if (threaded_) mark_races();
  std::vector<const End*> wildcards;
  thread_local ChannelTable open_channels;
  bool any_open = false;
  kept_.clear();
  for (Post& next : posts_) {
    End& end = next.end;
    bool keep = !next.done;
    if (next.kind == Post::Kind::kSend) {
      if (next.done || !next.announced) {
        batch.sends.emplace_back(end);
        batch.sends.back().flags |= !next.done ? End::kUnderWay : next.announced ? End::kCompletion : 0;
      }
    } else if (next.kind == Post::Kind::kArrival) {
      if (next.done || !next.announced) batch.arrivals.push_back(end);
    } else if (next.kind == Post::Kind::kUnmatched) {
      if (next.done) add_unknown_wait(end, batch.waits);
    } else if (next.kind == Post::Kind::kReceive && !next.done) {
      if (!std::exchange(any_open, true)) open_channels.reset(8);
      if (end.peer == kAnyMember || end.tag == format::kAnyTag) wildcards.push_back(&end);
      open_channels[channel_of(end, end.peer)] = 1;
    } else if (next.kind == Post::Kind::kReceive && matters(end.peer)) {
      const bool held = any_open && (open_channels.get(channel_of(end, end.peer)) != nullptr ||
                                     std::any_of(wildcards.begin(), wildcards.end(),
                                                 [&](const End* open) { return could_take(*open, end); }));
      keep = held && !closed();
      if (held && closed()) end.flags |= End::kAmbiguous;
      if (!keep) batch.receives.push_back(end);
    }
    next.announced = true;
    if (keep && !(closed() && next.kind == Post::Kind::kReceive)) kept_.push_back(next);
  }
  if (kept_.capacity() > 4 * kept_.size() + kNearPosts) kept_.shrink_to_fit();
}

void MemberReader::read(size_t calls, Batch& batch, ProcessSums* sums) {
  if (!std::exchange(has_begun_, true)) cancelled_ = {*roster_.recording, process_};
  // Thousands of members take turns, and one buffer that stays in the cache serves them all.
  thread_local std::vector<Post> buffer;
  posts_.swap(buffer);
  posts_.assign(kept_.begin(), kept_.end());
  batch_ = &batch;
  // So that going over what is still open never costs more than the reading does.
  for (size_t left = std::max(calls, posts_.size()); left != 0; --left) {
    const Call* call = reader_->next();
    if (call == nullptr) {
      life_.has_gap |= reader_->state().gap_ns != INT64_MAX;
      if (sums != nullptr) sums->finish(reader_->state());
      std::ranges::copy_if(longest_, std::inserter(life_.longest_ns, life_.longest_ns.end()),
                           [](const auto& entry) { return entry.second >= 0; });
      reader_.reset();
      reached_ns_ = INT64_MAX;
      break;
    }
    if (sums != nullptr) sums->add(*call);
    const Role role = roles_[call->function->index];
    if (role == Role::kNotMpi) {
      if (call->is_time_without_core()) note_lack(*call);
    } else if (call->state == CallState::kOpen) [[unlikely]] {
      add_open_call(*call, role);
    } else {
      add_call(*call, role);
    }
  }
  release(batch);
  posts_.swap(buffer);
}

void MemberReader::prefetch() const {
  if (reader_) reader_->prefetch();
  prefetch_items(kept_.data(), kept_.size());
}

}  // namespace strait::analysis::waits
