#include "recording/probes/mpi/completion.h"

namespace strait::mpi {
namespace {

void note_started(Call& call, const Request& r) {
  switch (r.kind) {
    case Request::Kind::kSend:
      call.mark_if_filtered();
      call.note(format::mpi::kStartedSend, {r.communicator, r.peer, r.tag, r.datatype, r.bytes_sent, r.id});
      break;
    case Request::Kind::kReceive:
    case Request::Kind::kAssumedReceive:
      call.mark_if_filtered();
      call.note(format::mpi::kStartedReceive, {r.communicator, r.peer, r.tag, r.datatype, r.id});
      break;
    case Request::Kind::kCollective:
      call.note(format::mpi::kStartedCollective, {r.communicator, r.bytes_sent, r.bytes_received, r.id});
      break;
    default: break;
  }
}

}  // namespace

void drop_failed_requests(const Function& function, Word array, const Handle* before, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (load_handle(array, i) != before[i]) end_request(before[i], array + i * abi.handle_bytes);
  }
  // Whether or not a handle changed, since a persistent request keeps its own.
  note_gap(function.event_type.name.data());
}

int start(Call& call) {
  const Word array = call.word(Param::kRequests);
  const size_t count = request_count(call);
  const SavedRequests saved(array, count);
  const int result = call.run({static_cast<int64_t>(count)});
  for (size_t i = 0; result == 0 && saved.statuses != nullptr && i < count; ++i) {
    const Word address = array + i * abi.handle_bytes;
    // Open MPI may swap the handle for a new one while the last buffered send is still in flight.
    const Handle handle = load_handle(array, i);
    Request started;
    requests_for(saved.handles[i]).visit(saved.handles[i], address, [&](Request& request) {
      request.id = call.traced ? new_request_id() : 0;
      request.origin = call.function.event_type.id;
      started = request;
      return handle == saved.handles[i];
    });
    if (started.persistent && handle != saved.handles[i]) requests_for(handle).add(handle, address, started);
    note_started(call, started);
  }
  return call.leave(result);
}

int release_request(Call& call) {
  const Word address = call.word(Param::kRequests);
  const bool frees = call.function.name() == "MPI_Request_free";
  int64_t id = 0;
  bool receives = false;
  if (address != 0) {
    const Handle handle = load_handle(address);
    requests_for(handle).visit(handle, address, [&](const Request& request) {
      id = request.id;
      receives = request.kind == Request::Kind::kReceive || request.kind == Request::Kind::kAssumedReceive;
      return !frees;
    });
  }
  // The receive goes on, and no status will say which message it took.
  if (frees && id != 0 && receives) note_gap(call.function.event_type.name.data());
  const int result = call.run({id});
  if (frees && id != 0) call.note_always(format::mpi::kFreed, {id});
  return call.leave(result);
}

}  // namespace strait::mpi
