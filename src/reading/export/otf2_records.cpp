#include "reading/export/otf2_records.h"

#include <algorithm>

#include "base/text.h"

namespace strait::exports::otf2 {
namespace {

using enum format::FieldKind;
using trace::Call;
using trace::Event;

template <class Value>
using Named = std::pair<std::string_view, Value>;

// OTF2 has no operation for the neighbourhood collectives, so they are only regions.
constexpr auto kOperations = std::to_array<Named<OTF2_CollectiveOp>>(
    {{"barrier ibarrier win_fence", OTF2_COLLECTIVE_OP_BARRIER},
     {"bcast ibcast", OTF2_COLLECTIVE_OP_BCAST},
     {"gather igather", OTF2_COLLECTIVE_OP_GATHER},
     {"gatherv igatherv", OTF2_COLLECTIVE_OP_GATHERV},
     {"scatter iscatter", OTF2_COLLECTIVE_OP_SCATTER},
     {"scatterv iscatterv", OTF2_COLLECTIVE_OP_SCATTERV},
     {"allgather iallgather", OTF2_COLLECTIVE_OP_ALLGATHER},
     {"allgatherv iallgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
     {"alltoall ialltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
     {"alltoallv ialltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
     {"alltoallw ialltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
     {"reduce ireduce", OTF2_COLLECTIVE_OP_REDUCE},
     {"allreduce iallreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
     {"scan iscan", OTF2_COLLECTIVE_OP_SCAN},
     {"exscan iexscan", OTF2_COLLECTIVE_OP_EXSCAN},
     {"reduce_scatter ireduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
     {"reduce_scatter_block ireduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
     {"win_create win_create_dynamic", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
     {"win_allocate win_allocate_shared", OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE},
     {"win_free", OTF2_COLLECTIVE_OP_DESTROY_HANDLE}});

constexpr auto kAtomics = std::to_array<Named<OTF2_RmaAtomicType>>(
    {{"accumulate raccumulate", OTF2_RMA_ATOMIC_TYPE_ACCUMULATE},
     {"get_accumulate rget_accumulate fetch_and_op", OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE},
     {"compare_and_swap", OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP}});

constexpr std::string_view kCompletions =
    "win_fence win_complete win_unlock win_unlock_all win_flush win_flush_all win_flush_local "
    "win_flush_local_all";

template <class Value, size_t kRows>
std::optional<Value> look_up(const std::array<Named<Value>, kRows>& table, std::string_view name) {
  for (const auto& [names, value] : table) {
    if (is_listed(names, name)) return value;
  }
  return std::nullopt;
}

// MPI_Isendrecv has one request for two of OTF2's.
uint64_t request_id(int64_t request, bool receives) {
  return 2 * static_cast<uint64_t>(request) + (receives ? 1 : 0);
}

}  // namespace

const Records::Kind& Records::kind_of(const trace::Function& function) {
  const auto [entry, is_new] = kinds_.try_emplace(&function);
  Kind& kind = entry->second;
  if (!is_new) return kind;
  kind.role = analysis::mpi_role(source_.recording, function);
  if (!kind.role) return kind;
  std::string name = to_lower(source_.recording.strings[function.name].substr(std::size("MPI")));
  if (name.ends_with("_c")) name.resize(name.size() - 2);
  kind = {kind.role, look_up(kOperations, name), look_up(kAtomics, name), is_listed(kCompletions, name)};
  return kind;
}

std::optional<uint32_t> Records::communicator_of(const Event& event, const Event& call) const {
  return job_.communicator(process_,
                           process_.communicator(event.get(kCommunicator, call.get(kCommunicator))).identity);
}

bool Records::writes_at(int64_t time_ns) const {
  return out_.archive != nullptr && source_.window.clamp(time_ns) == time_ns;
}

// After a gap in the log, counting no longer says which operation this is.
bool Records::is_kept(const Side& side, int64_t time_ns) {
  if (time_ns > source_.window.end_ns || time_ns >= process_.gap_ns) return false;
  if (out_.matching != nullptr) {
    return writes_at(time_ns) && out_.matching->is_whole(side, counts_[side].before++);
  }
  Count& count = counts_[side];
  ++(time_ns < source_.window.start_ns ? count.before : count.inside);
  return false;
}

std::optional<Records::Envelope> Records::message_of(const Event& event, const Call& call, bool receives) {
  const int64_t world_peer = event.get(receives ? kSource : kDestination, format::kNoPeer);
  if (world_peer < 0 || source_.recording.strings[event.function->layer] != "mpi") return std::nullopt;
  const std::optional<uint32_t> communicator = communicator_of(event, call);
  if (!communicator) return std::nullopt;
  const Job::Member* self = job_.member(*communicator, process_, process_.rank);
  const Job::Member* peer = job_.member(*communicator, process_, world_peer);
  if (self == nullptr || peer == nullptr) return std::nullopt;
  const int64_t tag = event.get(receives ? kReceiveTag : kSendTag);
  const Series channel{*communicator, (receives ? peer : self)->place, (receives ? self : peer)->place, tag};
  if (!is_kept({channel, 2, receives}, receives ? call.end_ns : call.start_ns)) return std::nullopt;
  return Envelope{*communicator, peer->rank, static_cast<uint32_t>(tag)};
}

void Records::add_start(const Event& event, const Call& call) {
  const int64_t request = event.get(kRequest);
  if (const std::optional<Envelope> sent = message_of(event, call, false)) {
    const auto bytes = static_cast<uint64_t>(event.get(kBytesSent));
    if (request == 0) {
      write(OTF2_EvtWriter_MpiSend, call.start_ns, sent->peer, sent->communicator, sent->tag, bytes);
    } else {
      write(OTF2_EvtWriter_MpiIsend, call.start_ns, sent->peer, sent->communicator, sent->tag, bytes,
            request_id(request, false));
      requests_[request].sends = true;
    }
  }
  if (request != 0 && event.get(kWantedSource, format::kNoPeer) != format::kNoPeer &&
      writes_at(call.start_ns) && source_.recording.strings[event.function->layer] == "mpi") {
    write(OTF2_EvtWriter_MpiIrecvRequest, call.start_ns, request_id(request, true));
    requests_[request].receives = true;
  }
}

// Nothing if the root is left out. Not every member of an intercommunicator knows the root, so there all must
// be exported.
std::optional<Records::Part> Records::part_in(const Event& event, const Call& call, bool is_rooted) const {
  const std::optional<uint32_t> id = communicator_of(event, call);
  if (!id || job_.member(*id, process_, process_.rank) == nullptr) return std::nullopt;
  const Job::Communicator& communicator = job_.communicators[*id];
  if (communicator.is_inter && !communicator.is_whole) return std::nullopt;
  const Side side{{*id}, static_cast<uint32_t>(communicator.members.size())};
  if (!is_rooted) return Part{side, OTF2_COLLECTIVE_ROOT_NONE};
  const int64_t world_root = call.get(kPeer);
  if (communicator.is_inter && world_root == process_.rank) return Part{side, OTF2_COLLECTIVE_ROOT_SELF};
  if (communicator.is_inter && world_root < 0) return Part{side, OTF2_COLLECTIVE_ROOT_THIS_GROUP};
  const Job::Member* root = job_.member(*id, process_, world_root);
  return root != nullptr ? std::optional(Part{side, root->rank}) : std::nullopt;
}

// Time cannot run backwards, so the record of the beginning must come before the calls inside.
void Records::add_parent(const Call& call) {
  if (!writes_at(call.start_ns) || call.start_ns >= process_.gap_ns || call.get(kRequest) != 0) return;
  const Kind& kind = kind_of(*call.function);
  if (!kind.role || !kind.operation || kind.role->category == "rma") return;
  const std::optional<Part> part = part_in(call, call, call.has(kPeer));
  if (!part || !out_.matching->is_whole(part->side, counts_[part->side].before)) return;
  write(OTF2_EvtWriter_MpiCollectiveBegin, call.start_ns);
  begun_.insert_or_assign(call.depth, *part);
}

void Records::end_collective(const Call& call, OTF2_CollectiveOp operation, const Part& part) {
  if (begun_.erase(call.depth) == 0) write(OTF2_EvtWriter_MpiCollectiveBegin, call.start_ns);
  const format::Volume volume = call.volume();
  write(OTF2_EvtWriter_MpiCollectiveEnd, call.end_ns, operation, part.side.series.communicator, part.root,
        volume.sent, volume.received);
}

void Records::add_collective(const Call& call, OTF2_CollectiveOp operation, bool on_window) {
  const bool creates = operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE ||
                       operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE;
  if (creates && call.notes.empty()) return;
  const std::optional<Part> part =
      part_in(creates ? call.notes.front() : call, call, !on_window && call.has(kPeer));
  if (!part || !is_kept(part->side, call.start_ns)) return;
  const uint32_t communicator = part->side.series.communicator;
  if (on_window) {
    const OTF2_RmaWinRef window = out_.archive->window(communicator);
    write(OTF2_EvtWriter_RmaCollectiveBegin, call.start_ns);
    if (creates) write(OTF2_EvtWriter_RmaWinCreate, call.end_ns, window);
    if (operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE) {
      write(OTF2_EvtWriter_RmaWinDestroy, call.end_ns, window);
    }
    const OTF2_RmaSyncLevel memory = operation == OTF2_COLLECTIVE_OP_BARRIER ? OTF2_RMA_SYNC_LEVEL_MEMORY : 0;
    write(OTF2_EvtWriter_RmaCollectiveEnd, call.end_ns, operation, memory | OTF2_RMA_SYNC_LEVEL_PROCESS,
          window, part->root, 0U, 0U);
  } else if (const int64_t request = call.get(kRequest)) {
    write(OTF2_EvtWriter_NonBlockingCollectiveRequest, call.start_ns, request_id(request, false));
    requests_[request].collective = {operation, communicator, part->root, call.volume()};
  } else {
    end_collective(call, operation, *part);
  }
}

void Records::add_access(const Call& call, const Kind& kind) {
  const std::optional<uint32_t> communicator = communicator_of(call, call);
  if (!communicator || !writes_at(call.start_ns)) return;
  const Job::Member* target = job_.member(*communicator, process_, call.get(kTarget));
  if (target == nullptr || job_.member(*communicator, process_, process_.rank) == nullptr) return;
  const OTF2_RmaWinRef window = out_.archive->window(*communicator);
  const format::Volume volume = call.volume();
  const uint64_t id = ++access_count_;
  if (kind.atomic || (volume.sent != 0 && volume.received != 0)) {
    write(OTF2_EvtWriter_RmaAtomic, call.start_ns, window, target->rank,
          kind.atomic.value_or(OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE), volume.sent, volume.received, id);
  } else if (volume.to >= 0) {
    write(OTF2_EvtWriter_RmaPut, call.start_ns, window, target->rank, volume.sent, id);
  } else {
    write(OTF2_EvtWriter_RmaGet, call.start_ns, window, target->rank, volume.received, id);
  }
  if (!kind.role) {
    write(OTF2_EvtWriter_RmaOpCompleteBlocking, call.end_ns, window, id);
  } else if (const int64_t request = call.get(kRequest)) {
    requests_[request].access = {window, id};
  } else {
    accesses_[*communicator].push_back({call.get(kTarget), id});
  }
}

void Records::complete_accesses(const Call& call) {
  const std::optional<uint32_t> communicator = communicator_of(call, call);
  if (!communicator || !writes_at(call.start_ns)) return;
  std::erase_if(accesses_[*communicator], [&](const Access& access) {
    if (call.get(kPeer, access.target) != access.target) return false;
    write(OTF2_EvtWriter_RmaOpCompleteBlocking, call.end_ns, out_.archive->window(*communicator), access.id);
    return true;
  });
}

void Records::add_result(const Event& note, const Call& call) {
  const int64_t id = note.get(kEndedRequest);
  const std::optional<Envelope> received = message_of(note, call, true);
  if (!writes_at(call.end_ns)) return;
  const auto started = requests_.extract(id);
  const Request request = started.empty() ? Request{} : started.mapped();
  const auto bytes = static_cast<uint64_t>(note.get(kBytesReceived));
  if (request.sends) write(OTF2_EvtWriter_MpiIsendComplete, call.end_ns, request_id(id, false));
  if (received && request.receives) {
    write(OTF2_EvtWriter_MpiIrecv, call.end_ns, received->peer, received->communicator, received->tag, bytes,
          request_id(id, true));
  } else if (received) {
    write(OTF2_EvtWriter_MpiRecv, call.end_ns, received->peer, received->communicator, received->tag, bytes);
  } else if (request.receives) {
    write(OTF2_EvtWriter_MpiRequestCancelled, call.end_ns, request_id(id, true));
  }
  if (const std::optional<Collective>& done = request.collective) {
    write(OTF2_EvtWriter_NonBlockingCollectiveComplete, call.end_ns, done->operation, done->communicator,
          done->root, done->volume.sent, done->volume.received, request_id(id, false));
  }
  if (request.access) {
    write(OTF2_EvtWriter_RmaOpCompleteNonBlocking, call.end_ns, request.access->first,
          request.access->second);
  }
}

void Records::add_end(const Call& call) {
  const Kind& kind = kind_of(*call.function);
  if (call.state == trace::CallState::kReturned) {
    if (kind.role && kind.operation) add_collective(call, *kind.operation, kind.role->category == "rma");
    if (kind.completes_accesses) complete_accesses(call);
    if (call.has(kTarget)) add_access(call, kind);
  }
  // It began with calls inside it, and then failed.
  if (const auto begun = begun_.find(call.depth); begun != begun_.end() && kind.operation) {
    end_collective(call, *kind.operation, Part(begun->second));
  }
  if (call.notes.empty() || source_.recording.strings[call.function->layer] != "mpi") return;
  for (const Event& note : call.notes) add_result(note, call);
}

}  // namespace strait::exports::otf2
