#include "recording/probes/mpi/communicators.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "recording/format/checksum.h"
#include "recording/format/mpi_fields.h"
#include "recording/probes/mpi/world.h"
#include "recording/record/definitions.h"

namespace strait::mpi {

std::array<record::WordMap, 3> known_objects;

namespace {

using format::hash_of;
using format::mpi::Rule;

record::Mutex adopting;
record::WordMap creations_by_group;
// Stands for handles that are null or invalid, which the library is about to refuse.
Communicator invalid;

// Appends (first, stride, count) triples.
int64_t* put_runs(int64_t* out, const Members& members) {
  for (int start = 0, end = 0; start < members.size; start = end) {
    const int64_t first = members.world_rank(start);
    const int64_t stride = start + 1 < members.size ? members.world_rank(start + 1) - first : 1;
    end = members.table != nullptr ? start + 1 : members.size;
    while (end < members.size && members.world_rank(end) == first + stride * (end - start)) ++end;
    for (const int64_t number : {first, stride, int64_t{end - start}}) *out++ = number;
  }
  return out;
}

void write_definition(const Communicator& made, const Creation& creation) {
  const auto most_runs = [](const Members* members) {
    return members->table != nullptr ? static_cast<size_t>(members->size) / 2 + 1 : 1;
  };
  const size_t most_numbers = 4 + 3 * (most_runs(made.local) + most_runs(made.peers));
  auto* numbers = static_cast<int64_t*>(std::malloc(most_numbers * sizeof(int64_t)));
  if (numbers == nullptr) return;
  int64_t* const runs = numbers + 4;
  const bool own_members = creation.rule != Rule::kSameMembers;
  int64_t* end = own_members ? put_runs(runs, *made.local) : runs;
  numbers[0] = made.id;
  numbers[1] = static_cast<int64_t>(made.identity);
  numbers[2] = creation.parent != nullptr ? creation.parent->id : 0;
  numbers[3] = (end - runs) / 3;
  if (own_members && made.inter) end = put_runs(end, *made.peers);
  record::define_communicator(std::span(numbers, end), creation.name,
                              format::mpi::kMeaning.with({format::Operation::kOther, creation.traits}));
  std::free(numbers);
}

void learn_members(Communicator& made, const Creation& creation) {
  if (creation.rule == Rule::kSameMembers) {
    const Communicator& parent = *creation.parent;
    made = {.peers = parent.peers, .local = parent.local, .rank = parent.rank, .inter = parent.inter};
    return;
  }
  int inter = 0;
  ask(Query::kComm_test_inter, creation.handle, &inter);
  ask(Query::kComm_rank, creation.handle, &made.rank);
  made.inter = inter != 0;
  made.local = members_of(creation.handle, Query::kComm_group);
  made.peers = made.inter ? members_of(creation.handle, Query::kComm_remote_group) : made.local;
}

uint64_t identify(const Communicator& made, const Creation& creation, uint64_t ordinal) {
  // Sorted, because the two sides of an intercommunicator see the groups the other way round.
  const auto [low, high] = std::minmax(made.local->hash, made.peers->hash);
  if (creation.rule != Rule::kByGroup) return hash_of({creation.parent->identity, ordinal, low, high});
  // The two sides of an intercommunicator also have different parents.
  const uint64_t parent = creation.parent != nullptr && !made.inter ? creation.parent->identity : 0;
  const uint64_t key = hash_of({parent, creation.tag, low, high});
  return hash_of({key, creations_by_group.increment(key)});
}

}  // namespace

const Communicator* on_created(const Creation& creation) {
  const record::Undisturbed undisturbed;
  // Ranks that get no communicator count the call too, or their later ordinals would differ.
  const uint64_t ordinal = creation.rule != Rule::kByGroup ? ++creation.parent->children : 0;
  if (creation.object == Object::kCommunicator && creation.handle == abi.comm_null) return nullptr;
  void* memory = ensure_world() ? std::malloc(sizeof(Communicator)) : nullptr;
  if (memory == nullptr) return nullptr;
  auto* made = new (memory) Communicator;
  learn_members(*made, creation);
  made->id = record::new_communicator_id();
  made->file_name = creation.file_name;
  made->identity = identify(*made, creation, ordinal);
  if (record::keeps_details()) write_definition(*made, creation);
  known_objects[static_cast<size_t>(creation.object)].set(creation.handle, reinterpret_cast<uint64_t>(made));
  return made;
}

Communicator& adopt(Object object, Handle handle) {
  if (object != Object::kCommunicator || handle == 0 || handle == abi.comm_null) return invalid;
  const record::Locked lock(adopting);
  const record::WordMap& known = known_objects[static_cast<size_t>(object)];
  if (known.get(handle) == 0) {
    const bool is_world = handle == abi.world;
    const bool is_self = handle == abi.self;
    const char* name = is_world ? "MPI_COMM_WORLD" : is_self ? "MPI_COMM_SELF" : "communicator";
    const uint32_t traits = is_world  ? format::kPredefined | format::kWorld
                            : is_self ? format::kPredefined
                                      : 0U;
    on_created({object, handle, name, Rule::kByGroup, nullptr, format::hash_bytes(name, std::strlen(name)), 0,
                traits});
  }
  const uint64_t adopted = known.get(handle);
  return adopted != 0 ? *reinterpret_cast<Communicator*>(adopted) : invalid;
}

void on_freed(Object object, Handle handle, Communicator& freed) {
  if (&freed == &invalid) return;
  const record::Undisturbed undisturbed;
  known_objects[static_cast<size_t>(object)].clear_if(handle, reinterpret_cast<uint64_t>(&freed));
  std::free(&freed);
}

void abandon_communicators() {
  adopting = {};
  for (record::WordMap& map : known_objects) map.abandon();
  creations_by_group.abandon();
  abandon_members();
}

}  // namespace strait::mpi
