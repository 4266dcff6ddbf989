// The calls that make and end communicators. Each makes the real call and returns its result.
#pragma once

#include "recording/probes/ccl/call.h"
#include "recording/probes/ccl/nccl_abi.h"

namespace strait::ccl {

int trace_init_rank(const Call& call, const Handle* made, const UniqueId* ids, int id_count, int rank,
                    int size);
int trace_init_all(const Call& call, const Handle* made, int size);
int trace_split(const Call& call, Handle parent, int color, const Handle* made);
int trace_shrink(const Call& call, Handle parent, const int* excluded, int excluded_count,
                 const Handle* made);
int trace_grow(const Call& call, Handle parent, int size, int new_rank, const Handle* made);
int trace_finalize(const Call& call, Handle handle);
int trace_destroy(const Call& call, Handle handle);

}  // namespace strait::ccl
