// The calls that put work on a stream, and the groups that gather them. Each makes the real call and returns
// its result.
#pragma once

#include <cstddef>

#include "recording/probes/ccl/call.h"
#include "recording/probes/ccl/nccl_abi.h"

namespace strait::ccl {

struct Operation {
  Handle communicator;
  const void* stream;
  int datatype = -1;
  size_t count = 0;
  int reduction = -1;
  int other_rank = 0;  // the root or the peer
  // In place of `count`, one for each rank.
  const size_t* send_counts = nullptr;
  const size_t* receive_counts = nullptr;
};

int trace_operation(const Call& call, const Operation& operation);
int trace_wait_signal(const Call& call, const AwaitedSignals* awaited, int count, Handle handle,
                      const void* stream);
int trace_group_start(const Call& call);
int trace_group_end(const Call& call);

}  // namespace strait::ccl
