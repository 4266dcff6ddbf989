#pragma once

#include <cstdint>

#include "recording/format/event_type.h"
#include "recording/probes/mpi/library.h"

namespace strait::mpi {

// The world ranks of a group. Equal groups share one Members, which is never freed: a receive may complete
// after its communicator is gone.
struct Members {
  int32_t size;
  int32_t first;
  int32_t stride;
  const int32_t* table;  // null when first and stride say it all
  uint64_t hash;

  // Takes a rank as the program passes it or as a status reports it.
  [[nodiscard, gnu::always_inline]] int64_t world_rank(int rank) const {
    if (static_cast<uint32_t>(rank) < static_cast<uint32_t>(size)) {
      return table != nullptr ? table[rank] : first + int64_t{stride} * rank;
    }
    if (rank == abi.proc_null) return format::kNoPeer;
    return rank == abi.any_source ? format::kAnyPeer : format::kUnknownPeer;
  }
};

inline constexpr Members kNoMembers{};

// `query` is Query::kComm_group or Query::kComm_remote_group.
const Members* members_of(Handle communicator, Query query);

void abandon_members();

}  // namespace strait::mpi
