#include "reading/export/otf2_matching.h"

#include "reading/analysis/endpoints/batched_stream.h"
#include "reading/trace/process_reader.h"

namespace strait::exports::otf2 {
namespace {

using namespace analysis::endpoints;

// OTF2 has none for the neighbourhood collectives, so they are only regions.
std::optional<OTF2_CollectiveOp> operation_of(const format::Meaning& meaning) {
  using enum format::Operation;
  if (!meaning.is_between_ranks() || meaning.is(format::kPersistent)) return std::nullopt;
  const bool varies = meaning.is(format::kVaryingCounts);
  switch (meaning.operation) {
    case kBarrier:
    case kFence: return OTF2_COLLECTIVE_OP_BARRIER;
    case kBroadcast: return OTF2_COLLECTIVE_OP_BCAST;
    case kGather: return varies ? OTF2_COLLECTIVE_OP_GATHERV : OTF2_COLLECTIVE_OP_GATHER;
    case kScatter: return varies ? OTF2_COLLECTIVE_OP_SCATTERV : OTF2_COLLECTIVE_OP_SCATTER;
    case kAllGather: return varies ? OTF2_COLLECTIVE_OP_ALLGATHERV : OTF2_COLLECTIVE_OP_ALLGATHER;
    case kAllToAll:
      if (meaning.is(format::kVaryingTypes)) return OTF2_COLLECTIVE_OP_ALLTOALLW;
      return varies ? OTF2_COLLECTIVE_OP_ALLTOALLV : OTF2_COLLECTIVE_OP_ALLTOALL;
    case kReduce: return OTF2_COLLECTIVE_OP_REDUCE;
    case kAllReduce: return OTF2_COLLECTIVE_OP_ALLREDUCE;
    case kScan: return OTF2_COLLECTIVE_OP_SCAN;
    case kExclusiveScan: return OTF2_COLLECTIVE_OP_EXSCAN;
    case kReduceScatter:
      return varies ? OTF2_COLLECTIVE_OP_REDUCE_SCATTER : OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK;
    case kCreateWindow: return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    case kAllocateWindow: return OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE;
    case kFreeWindow: return OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Message> find_message(const Job& job, const trace::Process& process, uint64_t communicator,
                                    int64_t peer, int64_t tag, bool receives) {
  const std::optional<uint32_t> id = job.communicator(process, communicator);
  if (!id) return std::nullopt;
  const Job::Member* self = job.member(*id, process, process.rank);
  const Job::Member* other = job.member(*id, process, peer);
  if (self == nullptr || other == nullptr) return std::nullopt;
  const Series channel{*id, (receives ? other : self)->place, (receives ? self : other)->place,
                       static_cast<uint32_t>(tag)};
  return Message{{channel, 2, receives}, other->rank};
}

// Not every member of an intercommunicator knows the root, so there all must be exported.
std::optional<Part> find_part(const Job& job, const trace::Process& process, const trace::Call& call) {
  const std::optional<OTF2_CollectiveOp> operation = operation_of(call.function->meaning);
  // OTF2 counts the making of a window among the collectives on that window.
  const bool creates = creates_window(*call.function);
  if (!operation || (creates && call.notes.empty()) || !call.has(format::FieldKind::kCommunicator)) {
    return std::nullopt;
  }
  const std::optional<uint32_t> id =
      job.communicator(process, communicator_of(process, creates ? call.notes.front() : call, call));
  if (!id || job.member(*id, process, process.rank) == nullptr) return std::nullopt;
  const Job::Communicator& communicator = job.communicators[*id];
  if (communicator.is_inter && !communicator.is_whole) return std::nullopt;
  Part part{
      {{*id}, static_cast<uint32_t>(communicator.members.size())}, *operation, OTF2_COLLECTIVE_ROOT_NONE};
  if (!call.has(format::FieldRole::kRoot)) return part;
  const int64_t world_root = call.get(format::FieldRole::kRoot);
  if (communicator.is_inter && (world_root == process.rank || world_root < 0)) {
    part.root = world_root < 0 ? OTF2_COLLECTIVE_ROOT_THIS_GROUP : OTF2_COLLECTIVE_ROOT_SELF;
  } else if (const Job::Member* root = job.member(*id, process, world_root)) {
    part.root = root->rank;
  } else {
    return std::nullopt;
  }
  return part;
}

int64_t count_sides(const Source& source, const Job& job, const trace::Process& process, Counts& counts) {
  const auto count = [&](const Side& side, int64_t time_ns) {
    if (time_ns > source.window.end_ns || time_ns >= process.gap_ns) return;
    ++(time_ns < source.window.start_ns ? counts[side].before : counts[side].inside);
  };
  BatchedStream stream(process, {}, [&](const Post& post) {
    const Endpoint& end = post.end;
    const bool receives = post.kind == Post::Kind::kReceive;
    if ((receives && !post.done) || end.is(Endpoint::kInDoubt) || end.is(Endpoint::kAfterOpenReceive)) return;
    if (const auto message = find_message(job, process, end.communicator, end.peer, end.tag, receives)) {
      count(message->side, receives ? post.received_ns : end.posted_ns);
    }
  });
  int64_t last_ns = 0;
  trace::ProcessReader reader(process);
  while (const trace::Call* call = reader.next()) {
    last_ns = std::max(last_ns, call->end_ns);
    stream.add(*call, reader.state().gap_ns);
    if (call->state != trace::CallState::kReturned) continue;
    if (const std::optional<Part> part = find_part(job, process, *call)) count(part->side, call->start_ns);
  }
  stream.finish();
  return process.end_after(last_ns);
}

}  // namespace strait::exports::otf2
