#include "reading/analysis/messages.h"

#include <algorithm>

#include "reading/analysis/requests.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {
namespace {

using enum format::FieldKind;

// Positive, so that it survives SQLite's signed integers, and never 0.
uint64_t message_id(uint64_t channel, uint64_t number) { return mix(channel, number) >> 1U | 1U; }

}  // namespace

void Numbering::meet(uint64_t channel, uint64_t order) {
  uint64_t& latest = table_[channel];
  if (order < latest) add_late(channel, order);
  latest = std::max(latest, order);
}

void Numbering::start_numbering() {
  table_ = {};
  for (auto& [channel, late] : late_) {
    std::sort(late.operations.begin(), late.operations.end(),
              [](const auto& a, const auto& b) { return a.order < b.order; });
  }
}

// A late operation gets its number when the first one that comes after it in the order ends.
uint64_t Numbering::number(uint64_t channel, uint64_t order) {
  uint64_t& count = table_[channel];
  const auto entry = late_.empty() ? late_.end() : late_.find(channel);
  if (entry == late_.end()) return count++;
  auto& [operations, numbered] = entry->second;
  const auto end = operations.begin() + static_cast<ptrdiff_t>(numbered);
  const auto found =
      std::partition_point(operations.begin(), end, [&](const auto& late) { return late.order < order; });
  if (found != end && found->order == order) return found->number;
  while (numbered < operations.size() && operations[numbered].order < order) {
    operations[numbered++].number = count++;
  }
  return count++;
}

uint64_t MessageIds::communicator_of(const trace::Event& event, const trace::Event& call) const {
  return process_.communicator(event.get(kCommunicator, call.get(kCommunicator))).identity;
}

uint64_t MessageIds::channel(const Envelope& envelope, bool outward) const {
  const auto [from, to] =
      outward ? std::pair{process_.rank, envelope.peer} : std::pair{envelope.peer, process_.rank};
  const uint64_t ends =
      mix(envelope.communicator, static_cast<uint64_t>(from) << 32U | static_cast<uint32_t>(to));
  return mix(ends, uint64_t{process_.launch} << 32U | static_cast<uint32_t>(envelope.tag));
}

// Sends are ordered by their start. Receives are ordered by request id, which rises as they are posted; a
// blocking one has none, and comes after the latest.
template <class OnSend, class OnReceive>
void MessageIds::walk(const trace::Call& call, OnSend on_send, OnReceive on_receive) {
  auto send_order = static_cast<uint64_t>(call.start_ns);
  const auto visit = [&](const trace::Event& event) {
    last_request_ = std::max(last_request_, static_cast<uint64_t>(event.get(kRequest)));
    if (const int64_t to = event.get(kDestination, format::kNoPeer); to >= 0) {
      on_send(Envelope{communicator_of(event, call), to, event.get(kSendTag), send_order++},
              event.get(kRequest));
    }
    if (const int64_t from = event.get(kSource, format::kNoPeer); from >= 0) {
      const auto request = static_cast<uint64_t>(event.get(kEndedRequest));
      on_receive(Envelope{communicator_of(event, call), from, event.get(kReceiveTag),
                          request != 0 ? 2 * request : 2 * last_request_ + 1});
    }
  };
  // A send that never returned has its place in the order all the same.
  if (call.state == trace::CallState::kOpen) visit(call);
  call.for_each_transfer(visit);
}

// A receive that was open at a kill or a gap may have taken its message.
void MessageIds::add_open_receives() {
  for (const OpenRequest& open : find_open_requests(process_)) {
    const trace::Event& event = open.event;
    const Envelope wanted{communicator_of(event, event), event.get(kWantedSource, format::kNoPeer),
                          event.get(kWantedTag), 2 * static_cast<uint64_t>(event.get(kRequest))};
    if (wanted.peer == format::kNoPeer) continue;
    if (wanted.peer == format::kAnyPeer || wanted.tag == format::kAnyTag) {
      open_wildcards_.push_back(wanted);
    } else {
      receives_.add_late(channel(wanted, false), wanted.order);
    }
  }
}

bool MessageIds::may_follow_a_wildcard(const Envelope& receive) const {
  return std::any_of(open_wildcards_.begin(), open_wildcards_.end(), [&](const Envelope& open) {
    return open.order < receive.order && open.communicator == receive.communicator &&
           (open.peer == format::kAnyPeer || open.peer == receive.peer) &&
           (open.tag == format::kAnyTag || open.tag == receive.tag);
  });
}

MessageIds::MessageIds(const trace::Recording& recording, const trace::Process& process) : process_(process) {
  if (!process.uses(kDestination) && !process.uses(kSource)) return;
  cancelled_ = {recording, process};
  // One thread's sends end in the order in which they start.
  const bool sends_overlap = process.threads.size() > 1;
  trace::ProcessReader reader(process);
  while (const trace::Call* call = reader.next()) {
    if (call->end_ns >= reader.state().gap_ns) break;
    walk(
        *call,
        [&](const Envelope& send, int64_t /*request*/) {
          if (sends_overlap) sends_.meet(channel(send, true), send.order);
        },
        [&](const Envelope& receive) { receives_.meet(channel(receive, false), receive.order); });
  }
  gap_ns_ = reader.state().gap_ns;
  last_request_ = 0;
  if (!process.finished || gap_ns_ != INT64_MAX) add_open_receives();
  sends_.start_numbering();
  receives_.start_numbering();
}

void MessageIds::identify(const trace::Call& call) {
  sent_.clear();
  received_.clear();
  if (call.end_ns >= gap_ns_) return;
  walk(
      call,
      [&](const Envelope& send, int64_t request) {
        const uint64_t key = channel(send, true);
        if (cancelled_.any() && cancelled_.puts_in_doubt(key, request)) return;
        sent_.push_back(message_id(key, sends_.number(key, send.order)));
      },
      [&](const Envelope& receive) {
        const uint64_t key = channel(receive, false);
        const uint64_t number = receives_.number(key, receive.order);
        if (!may_follow_a_wildcard(receive)) received_.push_back(message_id(key, number));
      });
}

}  // namespace strait::analysis
