#include "reading/export/otf2_records.h"

#include <algorithm>

#include "reading/analysis/endpoints/endpoint.h"

namespace strait::exports::otf2 {
namespace {

using enum format::FieldKind;
using format::Operation;
using trace::Call;
using trace::Event;

bool passes_messages(const Event& event) { return event.function->is(format::Paradigm::kMessagePassing); }

// OTF2 has the collectives of a one-sided library as those of windows.
bool is_on_window(const Call& call) {
  return !passes_messages(call) || call.function->is(format::Topic::kOneSided);
}

std::optional<OTF2_RmaAtomicType> atomic_type_of(const Call& call) {
  if (call.function->is(Operation::kAccumulate)) return OTF2_RMA_ATOMIC_TYPE_ACCUMULATE;
  if (call.function->is(Operation::kCompareAndSwap)) return OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP;
  if (call.function->is(Operation::kFetchAndOperate)) return OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE;
  return std::nullopt;
}

// MPI_Isendrecv has one request for two of OTF2's.
uint64_t request_id(int64_t request, bool receives) {
  return 2 * static_cast<uint64_t>(request) + (receives ? 1 : 0);
}

}  // namespace

std::optional<uint32_t> Records::communicator_of(const Call& call) const {
  return job_.communicator(process_, analysis::endpoints::communicator_of(process_, call, call));
}

bool Records::writes_at(int64_t time_ns) const { return source_.window.clamp(time_ns) == time_ns; }

// After a gap in the log, counting no longer says which operation this is.
bool Records::is_kept(const Side& side, int64_t time_ns) {
  return writes_at(time_ns) && time_ns < process_.gap_ns &&
         out_.matching.is_whole(side, counts_[side].before++);
}

std::optional<Message> Records::message_of(const Event& event, const Call& call, bool receives) {
  const int64_t peer = event.get(receives ? kSource : kDestination, format::kNoPeer);
  if (peer < 0) return std::nullopt;
  const std::optional<Message> message =
      find_message(job_, process_, analysis::endpoints::communicator_of(process_, event, call), peer,
                   event.get(receives ? kReceiveTag : kSendTag), receives);
  return message && is_kept(message->side, receives ? call.end_ns : call.start_ns) ? message : std::nullopt;
}

void Records::add_start(const Event& event, const Call& call) {
  if (!passes_messages(event)) return;
  const int64_t request = event.get(kRequest);
  if (const std::optional<Message> sent = message_of(event, call, false)) {
    const Series& channel = sent->side.series;
    const auto bytes = static_cast<uint64_t>(event.get(kBytesSent));
    if (request == 0) {
      write(OTF2_EvtWriter_MpiSend, call.start_ns, sent->peer, channel.communicator, channel.tag, bytes);
    } else {
      write(OTF2_EvtWriter_MpiIsend, call.start_ns, sent->peer, channel.communicator, channel.tag, bytes,
            request_id(request, false));
      requests_[request].sends = true;
    }
  }
  if (request != 0 && event.get(kWantedSource, format::kNoPeer) != format::kNoPeer &&
      writes_at(call.start_ns)) {
    write(OTF2_EvtWriter_MpiIrecvRequest, call.start_ns, request_id(request, true));
    requests_[request].receives = true;
  }
}

// Time cannot run backwards, so the record of the beginning must come before the calls inside.
void Records::add_parent(const Call& call) {
  if (is_on_window(call) || !writes_at(call.start_ns) || call.start_ns >= process_.gap_ns) return;
  const std::optional<Part> part = call.get(kRequest) == 0 ? find_part(job_, process_, call) : std::nullopt;
  if (!part || !out_.matching.is_whole(part->side, counts_[part->side].before)) return;
  write(OTF2_EvtWriter_MpiCollectiveBegin, call.start_ns);
  begun_.insert_or_assign(call.depth, *part);
}

void Records::end_collective(const Call& call, const Part& part) {
  if (begun_.erase(call.depth) == 0) write(OTF2_EvtWriter_MpiCollectiveBegin, call.start_ns);
  const format::Volume volume = call.volume();
  write(OTF2_EvtWriter_MpiCollectiveEnd, call.end_ns, part.operation, part.side.series.communicator,
        part.root, volume.sent, volume.received);
}

void Records::add_collective(const Call& call) {
  const std::optional<Part> part = find_part(job_, process_, call);
  if (!part || !is_kept(part->side, call.start_ns)) return;
  const format::Volume volume = call.volume();
  if (is_on_window(call)) {
    const OTF2_RmaWinRef window = out_.archive.window(part->side.series.communicator);
    write(OTF2_EvtWriter_RmaCollectiveBegin, call.start_ns);
    if (creates_window(*call.function)) write(OTF2_EvtWriter_RmaWinCreate, call.end_ns, window);
    if (call.function->is(Operation::kFreeWindow)) write(OTF2_EvtWriter_RmaWinDestroy, call.end_ns, window);
    const OTF2_RmaSyncLevel memory = call.function->is(Operation::kFence) ? OTF2_RMA_SYNC_LEVEL_MEMORY : 0;
    write(OTF2_EvtWriter_RmaCollectiveEnd, call.end_ns, part->operation, memory | OTF2_RMA_SYNC_LEVEL_PROCESS,
          window, part->root, volume.sent, volume.received);
  } else if (const int64_t request = call.get(kRequest)) {
    write(OTF2_EvtWriter_NonBlockingCollectiveRequest, call.start_ns, request_id(request, false));
    requests_[request].collective = {*part, volume};
  } else {
    end_collective(call, *part);
  }
}

void Records::add_access(const Call& call) {
  const std::optional<uint32_t> communicator = communicator_of(call);
  if (!communicator || !writes_at(call.start_ns)) return;
  const Job::Member* target = job_.member(*communicator, process_, call.get(kTarget));
  if (target == nullptr || job_.member(*communicator, process_, process_.rank) == nullptr) return;
  const OTF2_RmaWinRef window = out_.archive.window(*communicator);
  const format::Volume volume = call.volume();
  const uint64_t id = ++access_count_;
  if (const std::optional<OTF2_RmaAtomicType> atomic = atomic_type_of(call)) {
    write(OTF2_EvtWriter_RmaAtomic, call.start_ns, window, target->rank, *atomic, volume.sent,
          volume.received, id);
  } else if (volume.to >= 0) {
    write(OTF2_EvtWriter_RmaPut, call.start_ns, window, target->rank, volume.sent, id);
  } else {
    write(OTF2_EvtWriter_RmaGet, call.start_ns, window, target->rank, volume.received, id);
  }
  if (!passes_messages(call)) {
    write(OTF2_EvtWriter_RmaOpCompleteBlocking, call.end_ns, window, id);
  } else if (const int64_t request = call.get(kRequest)) {
    requests_[request].access = {window, id};
  } else {
    accesses_[*communicator].push_back({call.get(kTarget), id});
  }
}

void Records::complete_accesses(const Call& call) {
  const std::optional<uint32_t> communicator = communicator_of(call);
  if (!communicator || !writes_at(call.start_ns)) return;
  std::erase_if(accesses_[*communicator], [&](const Access& access) {
    if (call.get(kPeer, access.target) != access.target) return false;
    write(OTF2_EvtWriter_RmaOpCompleteBlocking, call.end_ns, out_.archive.window(*communicator), access.id);
    return true;
  });
}

void Records::add_result(const Event& note, const Call& call) {
  const int64_t id = note.get(kEndedRequest);
  const std::optional<Message> received = message_of(note, call, true);
  if (!writes_at(call.end_ns)) return;
  const auto started = requests_.extract(id);
  const Request request = started.empty() ? Request{} : started.mapped();
  const auto bytes = static_cast<uint64_t>(note.get(kBytesReceived));
  if (request.sends) write(OTF2_EvtWriter_MpiIsendComplete, call.end_ns, request_id(id, false));
  if (received && request.receives) {
    write(OTF2_EvtWriter_MpiIrecv, call.end_ns, received->peer, received->side.series.communicator,
          received->side.series.tag, bytes, request_id(id, true));
  } else if (received) {
    write(OTF2_EvtWriter_MpiRecv, call.end_ns, received->peer, received->side.series.communicator,
          received->side.series.tag, bytes);
  } else if (request.receives) {
    write(OTF2_EvtWriter_MpiRequestCancelled, call.end_ns, request_id(id, true));
  }
  if (const std::optional<Collective>& done = request.collective) {
    write(OTF2_EvtWriter_NonBlockingCollectiveComplete, call.end_ns, done->part.operation,
          done->part.side.series.communicator, done->part.root, done->volume.sent, done->volume.received,
          request_id(id, false));
  }
  if (request.access) {
    write(OTF2_EvtWriter_RmaOpCompleteNonBlocking, call.end_ns, request.access->first,
          request.access->second);
  }
}

void Records::add_end(const Call& call) {
  if (call.state == trace::CallState::kReturned) {
    add_collective(call);
    if (call.function->meaning.completes_accesses()) complete_accesses(call);
    if (call.has(kTarget)) add_access(call);
  }
  // It began with calls inside it, and then failed.
  if (const auto begun = begun_.find(call.depth);
      begun != begun_.end() && call.function->is(format::Topic::kCollective)) {
    end_collective(call, Part(begun->second));
  }
  if (!passes_messages(call)) return;
  for (const Event& note : call.notes) add_result(note, call);
}

}  // namespace strait::exports::otf2
