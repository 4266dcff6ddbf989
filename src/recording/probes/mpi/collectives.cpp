// The bytes of a collective are those of this rank's buffers: what it contributes and what it ends up with,
// its own block included, whether or not the call is in place. They say nothing of the library's algorithm.
//
// MPI ignores some arguments on some ranks, and programs pass garbage there. Nothing here reads one of those.
#include "recording/probes/mpi/actions.h"

namespace strait::mpi {
namespace {

using format::Operation;

// The send or the receive arguments: one count or one for each block, and likewise the types.
class Side {
 public:
  Side(const Call& call, Param count, Param counts, Param type, Param types)
      : call_(call), count_(count), counts_(counts), type_(type), types_(types) {}

  [[nodiscard]] int64_t block(int index) const {
    const auto i = static_cast<size_t>(index);
    int64_t elements = 0;
    if (call_.has(count_)) {
      elements = call_.count(count_);
    } else if (const Word counts = call_.word(counts_)) {
      elements = call_.function.large ? load<int64_t>(counts, i) : load<int>(counts, i);
    }
    if (elements <= 0) return 0;
    if (call_.has(type_)) return call_.datatype(type_).bytes(elements);
    return call_.word(types_) != 0 ? find_datatype(load_handle(call_.word(types_), i)).bytes(elements) : 0;
  }

  [[nodiscard]] int64_t blocks(int count) const {
    if (call_.has(count_)) return count > 0 ? block(0) * count : 0;
    int64_t bytes = 0;
    for (int i = 0; i < count; ++i) bytes += block(i);
    return bytes;
  }

  [[nodiscard]] int64_t type_name() const { return call_.has(type_) ? call_.datatype(type_).name : 0; }

 private:
  const Call& call_;
  Param count_;
  Param counts_;
  Param type_;
  Param types_;
};

struct Bytes {
  int64_t sent = 0;
  int64_t received = 0;
};

class Accounting {
 public:
  Accounting(const Call& call, const Communicator& comm)
      : call_(call),
        comm_(comm),
        out_(call, Param::kCount, Param::kCounts, Param::kType, Param::kTypes),
        in_(call, Param::kReceiveCount, Param::kReceiveCounts, Param::kReceiveType, Param::kReceiveTypes) {
    if (!call.has(Param::kRoot)) return;
    const int root = call.integer(Param::kRoot);
    is_root_ = root == (comm.inter ? abi.root : comm.rank);
    // In an intercommunicator, the root's own group has no block.
    has_block_ = !comm.inter || root >= 0;
  }

  [[nodiscard]] Bytes bytes() const {
    const int peers = comm_.peers->size;
    switch (call_.function.event_type.meaning.operation) {
      case Operation::kBroadcast:
        return {is_root_ ? out_.block(0) : 0, !is_root_ && has_block_ ? out_.block(0) : 0};
      case Operation::kReduce: return {has_block_ ? out_.block(0) : 0, is_root_ ? out_.block(0) : 0};
      case Operation::kGather:
        return {has_block_ ? own_block(out_, in_) : 0, is_root_ ? in_.blocks(peers) : 0};
      case Operation::kScatter:
        return {is_root_ ? out_.blocks(peers) : 0, has_block_ ? own_block(in_, out_) : 0};
      case Operation::kAllGather: return {own_block(out_, in_), in_.blocks(peers)};
      case Operation::kAllToAll: return {(in_place() ? in_ : out_).blocks(peers), in_.blocks(peers)};
      case Operation::kScan:
      case Operation::kAllReduce: return {out_.block(0), out_.block(0)};
      case Operation::kExclusiveScan: return {out_.block(0), comm_.rank > 0 ? out_.block(0) : 0};
      case Operation::kReduceScatter: return {out_.blocks(comm_.local->size), out_.block(comm_.rank)};
      case Operation::kOtherCollective: {
        const Bytes each = among_neighbours();
        if (call_.function.rule != format::mpi::Rule::kOneBlock) return each;
        return {each.sent != 0 ? out_.block(0) : 0, each.received};
      }
      default: return {};
    }
  }

  [[nodiscard]] int64_t type_name() const {
    if (!is_root_ && !has_block_) return 0;
    if (call_.function.event_type.meaning.is(Operation::kScatter)) return (is_root_ ? out_ : in_).type_name();
    const bool only_receives = call_.function.event_type.meaning.is(Operation::kGather) && !has_block_;
    return (only_receives || in_place() ? in_ : out_).type_name();
  }

  [[nodiscard]] int64_t root() const {
    if (!call_.has(Param::kRoot)) return 0;
    return is_root_ ? world.rank : comm_.peers->world_rank(call_.integer(Param::kRoot));
  }

 private:
  [[nodiscard]] bool in_place() const {
    const Param buffer = call_.has(Param::kSendBuffer) ? Param::kSendBuffer : Param::kReceiveBuffer;
    return call_.has(buffer) && call_.word(buffer) == abi.in_place;
  }

  // In place, the arguments for this rank's one block are ignored, and the other side's describe it.
  [[nodiscard]] int64_t own_block(const Side& single, const Side& whole) const {
    return in_place() ? whole.block(comm_.rank) : single.block(0);
  }

  // The edge of a grid has MPI_PROC_NULL for a neighbour, which takes a place in the arrays and moves
  // nothing.
  [[nodiscard]] Bytes on_grid(Handle handle) const {
    int dimensions = 0;
    ask(Query::kCartdim_get, handle, &dimensions);
    Bytes bytes;
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      std::array<int, 2> neighbours{abi.proc_null, abi.proc_null};
      ask(Query::kCart_shift, handle, dimension, 1, neighbours.data(), &neighbours[1]);
      for (const size_t side : {0U, 1U}) {
        if (neighbours[side] == abi.proc_null) continue;
        bytes.sent += out_.block(2 * dimension + static_cast<int>(side));
        bytes.received += in_.block(2 * dimension + static_cast<int>(side));
      }
    }
    return bytes;
  }

  [[nodiscard]] Bytes among_neighbours() const {
    const Handle handle = call_.handle(Param::kComm);
    int topology = kUndefined;
    if (comm_.id != 0) ask(Query::kTopo_test, handle, &topology);
    if (topology == abi.cartesian) return on_grid(handle);
    int sources = 0;
    int destinations = 0;
    int weighted = 0;
    if (topology == abi.graph) {
      ask(Query::kGraph_neighbors_count, handle, comm_.rank, &sources);
      destinations = sources;
    } else if (topology == abi.distributed_graph) {
      ask(Query::kDist_graph_neighbors_count, handle, &sources, &destinations, &weighted);
    }
    return {out_.blocks(destinations), in_.blocks(sources)};
  }

  const Call& call_;
  const Communicator& comm_;
  Side out_;
  Side in_;
  bool is_root_ = false;
  bool has_block_ = true;
};

}  // namespace

int collective(Call& call) {
  Communicator& comm = call.communicator();
  const int64_t comm_id = comm.id;
  const int64_t sequence = ++comm.collectives;
  const Accounting accounting(call, comm);
  const Bytes bytes = accounting.bytes();
  const int64_t id = call.request_id();

  Values values{comm_id, sequence, accounting.type_name(), bytes.sent, bytes.received, accounting.root()};
  const size_t last_field = call.function.event_type.fields.size() - 1;
  if (call.function.persistent) {
    values[3] = accounting.root();
  } else if (call.has(Param::kNewRequest)) {
    values[last_field] = id;
  }
  const int result = call.run_with(values.data());
  call.keep_request(result, {.id = id,
                             .kind = Request::Kind::kCollective,
                             .communicator = comm_id,
                             .bytes_sent = bytes.sent,
                             .bytes_received = bytes.received});
  return call.leave(result);
}

}  // namespace strait::mpi
