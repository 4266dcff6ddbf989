// What is known of each communicator handle.
#pragma once

#include <atomic>
#include <cstdint>

#include "recording/format/checksum.h"
#include "recording/probes/ccl/call.h"
#include "recording/probes/ccl/nccl_abi.h"

namespace strait::ccl {

struct Communicator {
  int64_t id = 0;         // of its definition; 0 for a null handle
  uint64_t identity = 0;  // the same on all its ranks
  int rank = -1;
  int size = 0;  // 0 until it is known
  int64_t gpu = -1;
  std::atomic<int64_t>* collectives = nullptr;  // that this member has put on a stream; set with `gpu`
};

using format::hash_of;

// The members of a new communicator agree on `key` without a message. A key can come again, so each `member`
// that is in this process counts how often it has had it.
uint64_t next_identity(uint64_t key, uint64_t member);

// Writes its definition, under the name of the call.
Communicator define_communicator(const Call& call, uint64_t identity);
// For one whose members are all in this process, or cannot be told.
Communicator define_private_communicator(const char* name);

void remember(Handle handle, const Communicator& communicator);
// In a group, or without blocking, ncclCommSplit and ncclCommShrink store the handle after they have
// returned.
void remember_later(const Handle* place, const Communicator& communicator);
// Takes up those that have been stored by now.
void collect_late_handles();
void forget(Handle handle);

// Never calls the library, so it is safe for a communicator that is not ready or has failed.
Communicator find(Handle handle);
// Also asks the library for what is not known yet, if the communicator is ready.
Communicator describe(const Call& call, Handle handle);

}  // namespace strait::ccl
