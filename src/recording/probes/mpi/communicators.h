// Communicators, and the windows and files made from them. They are tracked whatever the filters say.
#pragma once

#include <cstdint>

#include "recording/format/mpi_rows.h"
#include "recording/probes/mpi/members.h"
#include "recording/record/word_map.h"

namespace strait::mpi {

struct Communicator {
  int64_t id = 0;                      // of its definition in this log
  int64_t file_name = 0;               // a text id
  const Members* peers = &kNoMembers;  // the remote group of an intercommunicator, otherwise `local`
  const Members* local = &kNoMembers;
  uint64_t identity = 0;  // the same on every member, and worked out without a message
  int rank = 0;
  bool inter = false;
  // MPI makes the members call collectives on one communicator in one order, so these agree across ranks.
  int64_t collectives = 0;
  uint64_t children = 0;
};

enum class Object : uint8_t { kCommunicator, kWindow, kFile };

[[gnu::visibility("hidden")]] extern std::array<record::WordMap, 3> known_objects;

// For a predefined communicator, or one made by a call that the probe does not wrap.
Communicator& adopt(Object object, Handle handle);

[[gnu::always_inline]] inline Communicator& find_object(Object object, Handle handle) {
  const uint64_t known = known_objects[static_cast<size_t>(object)].get(handle);
  return known != 0 ? *reinterpret_cast<Communicator*>(known) : adopt(object, handle);
}

struct Creation {
  Object object;
  Handle handle;
  const char* name;  // of the function that made it
  format::mpi::Rule rule;
  Communicator* parent;  // may be null under Rule::kByGroup
  uint64_t tag;
  int64_t file_name = 0;
  uint32_t traits = 0;
};

// Null when this rank is not a member of the new communicator.
const Communicator* on_created(const Creation& creation);
// `freed` is what find_object gave before the call. Another thread may have been given the handle since.
void on_freed(Object object, Handle handle, Communicator& freed);

void abandon_communicators();

}  // namespace strait::mpi
