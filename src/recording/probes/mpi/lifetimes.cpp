// Calls that move no data: those that start or end MPI or one of its objects, and those that are only timed.
#include "recording/format/checksum.h"
#include "recording/probes/mpi/actions.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"

namespace strait::mpi {
namespace {

struct Subject {
  Object object;
  Word address;  // of the handle

  [[nodiscard]] Handle handle() const {
    if (address == 0) return 0;
    return object == Object::kFile ? load<Handle>(address) : load_handle(address);
  }
};

Subject created_or_freed(const Call& call) {
  if (call.has(Param::kWindowOut)) return {Object::kWindow, call.word(Param::kWindowOut)};
  if (call.has(Param::kFileOut)) return {Object::kFile, call.word(Param::kFileOut)};
  return {Object::kCommunicator, call.word(Param::kCommOut)};
}

const char* text_of(const Call& call, Param param) {
  return call.word(param) != 0 ? reinterpret_cast<const char*>(call.word(param)) : "";
}

uint64_t creation_tag(const Call& call) {
  if (call.has(Param::kTag)) return static_cast<uint64_t>(call.integer(Param::kTag));
  if (!call.has(Param::kStringTag)) return 0;
  const char* tag = text_of(call, Param::kStringTag);
  return format::hash_bytes(tag, std::strlen(tag));
}

Values object_values(const Call& call, Object kind, Communicator& object) {
  if (call.function.by_all) return {object.id, ++object.collectives, object.file_name};
  return {kind == Object::kFile ? object.file_name : object.id,
          call.has(Param::kTarget) ? object.peers->world_rank(call.integer(Param::kTarget)) : 0};
}

Values subject_values(const Call& call) {
  if (call.has(Param::kErrorCode)) return {call.communicator().id, call.integer(Param::kErrorCode)};
  if (call.has(Param::kFile)) {
    return object_values(call, Object::kFile, find_object(Object::kFile, call.word(Param::kFile)));
  }
  if (call.has(Param::kFileName)) return {record::text_id(text_of(call, Param::kFileName))};
  if (!call.has(Param::kWindow)) return {};
  return object_values(call, Object::kWindow, find_object(Object::kWindow, call.handle(Param::kWindow)));
}

}  // namespace

int initialise(Call& call) {
  const int result = call.run({});
  if (result == 0) on_initialised(call.has(Param::kSession) ? load_handle(call.word(Param::kSession)) : 0);
  return call.leave(result);
}

int finalise(Call& call) {
  before_finalising();
  const int result = call.leave(call.run({}));
  if (result == 0) on_finalised();
  return result;
}

int create_object(Call& call) {
  Communicator* parent = call.has(Param::kComm) ? &call.communicator() : nullptr;
  const bool is_file = call.has(Param::kFileName);
  const int64_t file_name = is_file ? record::text_id(text_of(call, Param::kFileName)) : 0;
  const int64_t id = call.request_id();
  const int64_t sequence = call.function.by_all && parent != nullptr ? ++parent->collectives : 0;
  const int result = call.run({parent != nullptr ? parent->id : 0, sequence, is_file ? file_name : id});
  if (result != 0) return call.leave(result);
  if (call.function.name().starts_with("MPI_Comm_spawn")) {
    record::give_notice("spawn", "the processes that %s starts are not recorded",
                        call.function.name().data());
  }
  const Subject subject = created_or_freed(call);
  const Communicator* made =
      on_created({subject.object, subject.handle(), call.function.event_type.name.data(), call.function.rule,
                  parent, creation_tag(call), file_name});
  if (made != nullptr && !is_file) call.note(format::mpi::kCreated, {made->id});
  call.keep_request(result, {.id = id});
  return call.leave(result);
}

int free_object(Call& call) {
  const Subject subject = created_or_freed(call);
  const Handle handle = subject.handle();
  Communicator& freed = find_object(subject.object, handle);
  const int result = call.run_with(object_values(call, subject.object, freed).data());
  if (result == 0) on_freed(subject.object, handle, freed);
  return call.leave(result);
}

int time_only(Call& call) {
  const int result = call.run_with(subject_values(call).data());
  return call.flag_is_clear(result) ? call.leave_empty_poll() : call.leave(result);
}

}  // namespace strait::mpi
