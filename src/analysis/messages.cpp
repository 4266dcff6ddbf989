#include "analysis/messages.h"

#include <algorithm>

#include "analysis/requests.h"
#include "trace/process_reader.h"

namespace strait::analysis {
namespace {

using enum format::FieldKind;

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15;
  hash = (hash ^ hash >> 32U) * 0xd6e8'feb8'6659'fd93;
  return hash ^ hash >> 32U;
}

// Positive, so that it survives SQLite's signed integers, and never 0.
uint64_t message_id(uint64_t channel, uint64_t number) { return mix(channel, number) >> 1U | 1U; }

}  // namespace

uint64_t MessageIds::channel(const trace::Event& event, const trace::Event& call, int64_t from, int64_t to,
                             int64_t tag) const {
  const uint64_t communicator =
      process_.communicator(event.get(kCommunicator, call.get(kCommunicator))).identity;
  const uint64_t ends = mix(communicator, static_cast<uint64_t>(from) << 32U | static_cast<uint32_t>(to));
  return mix(ends, uint64_t{process_.launch} << 32U | static_cast<uint32_t>(tag));
}

// Request ids rise in posting order. A blocking receive has none, and comes after the latest.
template <class OnSend, class OnReceive>
void MessageIds::walk(const trace::Call& call, OnSend on_send, OnReceive on_receive) {
  call.for_each_transfer([&](const trace::Event& event) {
    last_request_ = std::max(last_request_, static_cast<uint64_t>(event.get(kRequest)));
    if (const int64_t to = event.get(kDestination, format::kNoPeer); to >= 0) {
      on_send(channel(event, call, process_.rank, to, event.get(kSendTag)));
    }
    if (const int64_t from = event.get(kSource, format::kNoPeer); from >= 0) {
      const auto request = static_cast<uint64_t>(event.get(kEndedRequest));
      on_receive(channel(event, call, from, process_.rank, event.get(kReceiveTag)),
                 request != 0 ? 2 * request : 2 * last_request_ + 1);
    }
  });
}

MessageIds::MessageIds(const trace::Process& process) : process_(process) {
  trace::ProcessReader reader(process);
  while (const trace::Call* call = reader.next()) {
    walk(
        *call, [](uint64_t /*channel*/) {},
        [&](uint64_t key, uint64_t order) {
          Inbox& inbox = inboxes_[key];
          if (order < inbox.latest_order) inbox.late.push_back({order});
          inbox.latest_order = std::max(inbox.latest_order, order);
        });
  }
  gap_ns_ = reader.state().gap_ns;
  last_request_ = 0;
  // A receive that was open at a kill may have taken its message all the same.
  for (const OpenRequest& open :
       process.finished ? std::vector<OpenRequest>() : find_open_requests(process)) {
    const trace::Event& event = open.event;
    const int64_t from = event.get(kWantedSource, format::kNoPeer);
    if (from < 0) continue;
    inboxes_[channel(event, event, from, process.rank, event.get(kWantedTag))].late.push_back(
        {2 * static_cast<uint64_t>(event.get(kRequest))});
  }
  for (auto& [key, inbox] : inboxes_) {
    std::sort(inbox.late.begin(), inbox.late.end(),
              [](const auto& a, const auto& b) { return a.order < b.order; });
  }
}

// A late receive gets its number when the first receive that was posted after it completes.
uint64_t MessageIds::Inbox::number_of(uint64_t order) {
  const auto numbered = late.begin() + static_cast<ptrdiff_t>(next_late);
  const auto found =
      std::partition_point(late.begin(), numbered, [&](const auto& r) { return r.order < order; });
  if (found != numbered && found->order == order) return found->number;
  while (next_late < late.size() && late[next_late].order < order) late[next_late++].number = count++;
  return count++;
}

void MessageIds::identify(const trace::Call& call) {
  sent_.clear();
  received_.clear();
  if (call.end_ns >= gap_ns_) return;
  walk(
      call, [&](uint64_t key) { sent_.push_back(message_id(key, send_counts_[key]++)); },
      [&](uint64_t key, uint64_t order) {
        received_.push_back(message_id(key, inboxes_[key].number_of(order)));
      });
}

}  // namespace strait::analysis
