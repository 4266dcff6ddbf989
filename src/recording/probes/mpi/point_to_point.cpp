#include "recording/probes/mpi/point_to_point.h"

#include "recording/probes/mpi/completion.h"

namespace strait::mpi {

void note_failed_receive(const Function& function, int result) {
  int error_class = 0;
  if (ask(Query::kError_class, result, &error_class) && error_class == abi.error_truncate) {
    note_gap(function.event_type.name.data());
  }
}

int probe(Call& call) {
  const Communicator& comm = call.communicator();
  const int64_t comm_id = comm.id;
  const Members& peers = *comm.peers;
  const int64_t wanted = peers.world_rank(call.integer(Param::kSource));
  StatusStorage own_status;
  const Word status = call.demand_status(Param::kStatus, &own_status);
  const int result = call.run({comm_id, wanted, call.tag(Param::kReceiveTag)});
  if (call.flag_is_clear(result)) return call.leave_empty_poll();
  if (result != 0) return call.leave(result);

  const bool nobody = wanted == format::kNoPeer;
  const Status found = nobody ? Status{abi.proc_null, format::kAnyTag, 0, false} : read_status(status);
  const int64_t peer = peers.world_rank(found.source);
  if (!call.has(Param::kMessage)) {
    call.note(format::mpi::kFound, {peer, found.tag, found.bytes});
    return call.leave(result);
  }
  // The message takes its place in the matching order here, not in the receive that follows.
  const int64_t id = new_request_id();
  call.note_always(format::mpi::kMatched, {peer, found.tag, found.bytes, id});
  const Word address = call.word(Param::kMessage);
  matched_messages.add(load_handle(address), address,
                       {.id = id,
                        .kind = Request::Kind::kReceive,
                        .communicator = comm_id,
                        .peers = &peers,
                        .peer = static_cast<int32_t>(peer)});
  return call.leave(result);
}

int receive_matched(Call& call) {
  Request request;
  if (const Word address = call.word(Param::kMessage)) {
    matched_messages.visit(load_handle(address), address, [&](const Request& matched) {
      request = matched;
      return false;
    });
  }
  if (!call.traced) request.id = 0;
  call.mark_if_filtered();
  StatusStorage own_status;
  const Word status = call.demand_status(Param::kStatus, &own_status);
  const int result = call.run({call.datatype().name, request.id});
  request.origin = call.function.event_type.id;
  if (result != 0) note_failed_receive(call.function, result);
  if (result == 0 && call.has(Param::kStatus)) note_completion(call, request, status);
  call.keep_request(result, request);
  return call.leave(result);
}

}  // namespace strait::mpi
