// One-sided accesses and file I/O.
#include <algorithm>

#include "recording/probes/mpi/actions.h"

namespace strait::mpi {

using format::mpi::Action;

int access_window(Call& call) {
  const Communicator& window = find_object(Object::kWindow, call.handle(Param::kWindow));
  const int64_t target = window.peers->world_rank(call.integer(Param::kTarget));
  const auto bytes = [&](const Datatype& type, Param count) -> int64_t {
    return target == format::kNoPeer ? 0 : type.bytes(call.has(count) ? call.count(count) : 1);
  };
  const int64_t id = call.request_id();
  int result = 0;
  if (call.function.action == Action::kFetch) {
    const Datatype type = call.datatype(call.has(Param::kReceiveType) ? Param::kReceiveType : Param::kType);
    // With MPI_NO_OP the origin's arguments are ignored.
    const bool sends = !call.has(Param::kOperation) || call.handle(Param::kOperation) != abi.no_op;
    const int operands = call.function.event_type.meaning.is(format::Operation::kCompareAndSwap) ? 2 : 1;
    const int64_t sent = sends ? operands * bytes(call.datatype(), Param::kCount) : 0;
    result = call.run({window.id, target, type.name, sent, bytes(type, Param::kReceiveCount), id});
  } else {
    const Datatype type = call.datatype();
    result = call.run({window.id, target, type.name, bytes(type, Param::kCount), id});
  }
  call.keep_request(result, {.id = id});
  return call.leave(result);
}

int access_file(Call& call) {
  // A file handle is a pointer even where other handles are ints.
  Communicator& file = find_object(Object::kFile, call.word(Param::kFile));
  Values values{};
  auto* value = values.begin();
  if (call.function.by_all) value = std::ranges::copy(std::array{file.id, ++file.collectives}, value).out;
  *value++ = file.file_name;
  const int64_t id = call.request_id();
  if (call.has(Param::kCount)) {
    const Datatype type = call.datatype();
    *value++ = type.name;
    *value++ = type.bytes(call.count(Param::kCount));
    if (call.has(Param::kOffset)) *value++ = static_cast<int64_t>(call.word(Param::kOffset));
    *value = id;
  }
  const bool reads = call.function.action == Action::kRead;
  StatusStorage own_status{};
  const Word status = reads && call.has(Param::kStatus) ? call.demand_status(Param::kStatus, &own_status) : 0;
  const int result = call.run_with(values.data());
  if (result == 0 && status != 0) call.note(format::mpi::kReadNow, {read_status(status).bytes});
  call.keep_request(result, {.id = id, .kind = reads ? Request::Kind::kRead : Request::Kind::kOther});
  return call.leave(result);
}

}  // namespace strait::mpi
