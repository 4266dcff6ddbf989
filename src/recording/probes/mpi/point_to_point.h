// Sends, receives and probes.
#pragma once

#include "recording/probes/mpi/call.h"

namespace strait::mpi {

[[gnu::always_inline]] inline int64_t message_elements(const Call& call) {
  const int64_t count = call.count(Param::kCount);
  return call.has(Param::kPartitions) ? count * call.integer(Param::kPartitions) : count;
}

// A truncated message is consumed, though its status cannot be trusted.
void note_failed_receive(const Function& function, int result);

[[gnu::always_inline]] inline void note_received(Call& call, const format::EventType& event_type, int result,
                                                 const Members& peers, int64_t wanted_peer, Word status) {
  if (result != 0) [[unlikely]] {
    note_failed_receive(call.function, result);
  } else if (wanted_peer == format::kNoPeer) {
    call.note(event_type, {format::kNoPeer, format::kAnyTag, 0});
  } else {
    const Status got = read_status(status);
    call.note(event_type, {peers.world_rank(got.source), got.tag, got.bytes});
  }
}

[[gnu::always_inline]] inline int send(Call& call) {
  const Communicator& comm = call.communicator();
  const Datatype type = call.datatype();
  const int64_t peer = comm.peers->world_rank(call.integer(Param::kDestination));
  const int tag = call.integer(Param::kTag);
  const int64_t bytes = peer == format::kNoPeer ? 0 : type.bytes(message_elements(call));
  const int64_t id = call.request_id();
  const int64_t comm_id = comm.id;
  if (!call.function.persistent) call.mark_if_filtered();
  const int result = call.run({comm_id, peer, tag, type.name, bytes, id});
  call.keep_request(result, {.id = id,
                             .kind = Request::Kind::kSend,
                             .tag = tag,
                             .communicator = comm_id,
                             .peer = static_cast<int32_t>(peer),
                             .datatype = static_cast<int32_t>(type.name),
                             .bytes_sent = bytes});
  return call.leave(result);
}

[[gnu::always_inline]] inline int receive(Call& call) {
  // Copied, because another thread may free the communicator while this one waits.
  const Communicator& comm = call.communicator();
  const int64_t comm_id = comm.id;
  const Members& peers = *comm.peers;
  const Datatype type = call.datatype();
  const int64_t peer = peers.world_rank(call.integer(Param::kSource));
  const int64_t tag = call.tag(Param::kReceiveTag);
  const int64_t id = call.request_id();
  StatusStorage own_status;
  const Word status = call.demand_status(Param::kStatus, &own_status);
  if (!call.function.persistent) call.mark_if_filtered();
  const int result = call.run({comm_id, peer, tag, type.name, id});
  if (call.has(Param::kStatus)) note_received(call, format::mpi::kReceivedNow, result, peers, peer, status);
  const bool partitioned = call.has(Param::kPartitions);
  call.keep_request(result, {.id = id,
                             .kind = partitioned ? Request::Kind::kAssumedReceive : Request::Kind::kReceive,
                             .tag = static_cast<int32_t>(tag),
                             .communicator = comm_id,
                             .peers = &peers,
                             .peer = static_cast<int32_t>(peer),
                             .datatype = static_cast<int32_t>(type.name),
                             .bytes_received = partitioned ? type.bytes(message_elements(call)) : 0});
  return call.leave(result);
}

[[gnu::always_inline]] inline int send_and_receive(Call& call) {
  const Communicator& comm = call.communicator();
  const int64_t comm_id = comm.id;
  const Members& peers = *comm.peers;
  const Datatype type = call.datatype();
  const int64_t destination = peers.world_rank(call.integer(Param::kDestination));
  const int64_t source = peers.world_rank(call.integer(Param::kSource));
  const int64_t receive_tag = call.tag(Param::kReceiveTag);
  const int64_t send_bytes = type.bytes(call.count(Param::kCount));
  const int64_t id = call.request_id();
  StatusStorage own_status;
  const Word status = call.demand_status(Param::kStatus, &own_status);
  call.mark_if_filtered();
  const int result = call.run({comm_id, destination, call.integer(Param::kTag), type.name,
                               destination == format::kNoPeer ? 0 : send_bytes, source, receive_tag, id});
  if (call.has(Param::kStatus)) {
    note_received(call, format::mpi::kReceivedToo, result, peers, source, status);
  } else if (result == 0) {
    const int64_t room = call.has(Param::kReceiveType)
                             ? call.datatype(Param::kReceiveType).bytes(call.count(Param::kReceiveCount))
                             : send_bytes;
    const bool assumed = !world.isendrecv_has_status;
    // Nothing will say which message a wildcard took.
    if (assumed && source != format::kNoPeer &&
        (source == format::kAnyPeer || receive_tag == format::kAnyTag)) {
      note_gap(call.function.event_type.name.data());
    }
    call.keep_request(result, {.id = id,
                               .kind = assumed ? Request::Kind::kAssumedReceive : Request::Kind::kReceive,
                               .tag = static_cast<int32_t>(receive_tag),
                               .communicator = comm_id,
                               .peers = &peers,
                               .peer = static_cast<int32_t>(source),
                               .bytes_received = room});
  }
  return call.leave(result);
}

int probe(Call& call);
int receive_matched(Call& call);

}  // namespace strait::mpi
