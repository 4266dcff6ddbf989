// The exported functions: for each, its parameters and what they mean.
#include "recording/format/ccl_functions.h"
#include "recording/interpose/hooks.h"
#include "recording/probes/ccl/handovers.h"
#include "recording/probes/ccl/lifetimes.h"
#include "recording/probes/ccl/operations.h"

// `traced` is an expression of the parameters and `call`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_CCL(name, parameters, arguments, traced)                                                \
  STRAIT_HOOK(int, name, parameters) {                                                                 \
    constexpr size_t kIndex = format::ccl::index_of(#name);                                            \
    static_assert(kIndex < format::ccl::kFunctions.size());                                            \
    auto* const real = STRAIT_REAL(name);                                                              \
    if (real == nullptr) return refuse(#name);                                                         \
    const auto forward = [&] { return real arguments; };                                               \
    if (!is_traced()) return forward();                                                                \
    const Call call{kIndex, reinterpret_cast<const void*>(real), word_of(__builtin_return_address(0)), \
                    &invoke<decltype(forward)>, &forward};                                             \
    return traced;                                                                                     \
  }

// The rest are designators of Operation.
#define STRAIT_CCL_OPERATION(name, parameters, arguments, ...) \
  STRAIT_CCL(name, parameters, arguments,                      \
             trace_operation(call, {.communicator = comm, .stream = stream, .datatype = type, __VA_ARGS__}))

#define STRAIT_CCL_PLAIN(name)                                                                               \
  STRAIT_CCL_OPERATION(name, (const void* in, void* out, size_t count, int type, Handle comm, void* stream), \
                       (in, out, count, type, comm, stream), .count = count)
#define STRAIT_CCL_REDUCING(name)                                                                   \
  STRAIT_CCL_OPERATION(                                                                             \
      name, (const void* in, void* out, size_t count, int type, int op, Handle comm, void* stream), \
      (in, out, count, type, op, comm, stream), .count = count, .reduction = op)
#define STRAIT_CCL_ROOTED(name)                                                                       \
  STRAIT_CCL_OPERATION(                                                                               \
      name, (const void* in, void* out, size_t count, int type, int root, Handle comm, void* stream), \
      (in, out, count, type, root, comm, stream), .count = count, .other_rank = root)
#define STRAIT_CCL_ONE_BUFFER(name)                                                                      \
  STRAIT_CCL_OPERATION(name, (void* data, size_t count, int type, int other, Handle comm, void* stream), \
                       (data, count, type, other, comm, stream), .count = count, .other_rank = other)
#define STRAIT_CCL_VARYING(name)                                                                  \
  STRAIT_CCL_OPERATION(                                                                           \
      name,                                                                                       \
      (const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,              \
       const size_t* out_counts, const size_t* out_offsets, int type, Handle comm, void* stream), \
      (in, in_counts, in_offsets, out, out_counts, out_offsets, type, comm, stream),              \
      .send_counts = in_counts, .receive_counts = out_counts)
// NOLINTEND(bugprone-macro-parentheses)

namespace strait::ccl {
namespace {

template <class Forward>
int invoke(const void* forward) {
  return (*static_cast<const Forward*>(forward))();
}

}  // namespace

// It is not recorded. Programs ask it in a loop, and their watchdogs all the time.
STRAIT_HOOK(int, ncclCommGetAsyncError, (Handle comm, int* state)) {
  auto* const real = STRAIT_REAL(ncclCommGetAsyncError);
  if (real == nullptr) return refuse("ncclCommGetAsyncError");
  const uint32_t batch = is_traced() ? batch_in_progress(comm) : 0;
  const int result = real(comm, state);
  if (result == kSuccess && *state != kInProgress) settle_handover(batch);
  return result;
}

// clang-format off
STRAIT_CCL_PLAIN(ncclAllGather)
STRAIT_CCL_PLAIN(ncclAlltoAll)
STRAIT_CCL_PLAIN(ncclAllToAll)
STRAIT_CCL_REDUCING(ncclAllReduce)
STRAIT_CCL_REDUCING(ncclReduceScatter)
STRAIT_CCL_ROOTED(ncclBroadcast)
STRAIT_CCL_ROOTED(ncclGather)
STRAIT_CCL_ROOTED(ncclScatter)
STRAIT_CCL_ONE_BUFFER(ncclBcast)
STRAIT_CCL_ONE_BUFFER(ncclSend)
STRAIT_CCL_ONE_BUFFER(ncclRecv)
STRAIT_CCL_VARYING(ncclAlltoAllv)
STRAIT_CCL_VARYING(ncclAllToAllv)
STRAIT_CCL_OPERATION(ncclReduce,
    (const void* in, void* out, size_t count, int type, int op, int root, Handle comm, void* stream),
    (in, out, count, type, op, root, comm, stream),
    .count = count, .reduction = op, .other_rank = root)
STRAIT_CCL_OPERATION(ncclAllReduceWithBias,
    (const void* in, void* out, size_t count, int type, int op, Handle comm, void* stream, const void* bias),
    (in, out, count, type, op, comm, stream, bias),
    .count = count, .reduction = op)

STRAIT_CCL_OPERATION(ncclPutSignal,
    (const void* in, size_t count, int type, int peer, void* window, size_t offset, int signal, int context,
     unsigned flags, Handle comm, void* stream),
    (in, count, type, peer, window, offset, signal, context, flags, comm, stream),
    .count = count, .other_rank = peer)
STRAIT_CCL(ncclSignal,
    (int peer, int signal, int context, unsigned flags, Handle comm, void* stream),
    (peer, signal, context, flags, comm, stream),
    trace_operation(call, {.communicator = comm, .stream = stream, .count = 1, .other_rank = peer}))
STRAIT_CCL(ncclWaitSignal,
    (int count, AwaitedSignals* awaited, Handle comm, void* stream), (count, awaited, comm, stream),
    trace_wait_signal(call, awaited, count, comm, stream))

STRAIT_CCL(ncclGroupStart, (), (), trace_group_start(call))
STRAIT_CCL(ncclGroupEnd, (), (), trace_group_end(call))
STRAIT_CCL(ncclGroupSimulateEnd, (void* estimate), (estimate), trace_group_end(call))

STRAIT_CCL(ncclCommInitRank,
    (Handle* made, int size, UniqueId id, int rank), (made, size, id, rank),
    trace_init_rank(call, made, &id, 1, rank, size))
STRAIT_CCL(ncclCommInitRankConfig,
    (Handle* made, int size, UniqueId id, int rank, void* config), (made, size, id, rank, config),
    trace_init_rank(call, made, &id, 1, rank, size))
STRAIT_CCL(ncclCommInitRankScalable,
    (Handle* made, int size, int rank, int id_count, UniqueId* ids, void* config),
    (made, size, rank, id_count, ids, config),
    trace_init_rank(call, made, ids, id_count, rank, size))
STRAIT_CCL(ncclCommInitAll,
    (Handle* made, int size, const int* devices), (made, size, devices),
    trace_init_all(call, made, size))
STRAIT_CCL(ncclCommSplit,
    (Handle comm, int color, int key, Handle* made, void* config), (comm, color, key, made, config),
    trace_split(call, comm, color, made))
STRAIT_CCL(ncclCommShrink,
    (Handle comm, int* excluded, int count, Handle* made, void* config, int flags),
    (comm, excluded, count, made, config, flags),
    trace_shrink(call, comm, excluded, count, made))
STRAIT_CCL(ncclCommGrow,
    (Handle comm, int size, const UniqueId* id, int rank, Handle* made, void* config),
    (comm, size, id, rank, made, config),
    trace_grow(call, comm, size, rank, made))
STRAIT_CCL(ncclCommFinalize, (Handle comm), (comm), trace_finalize(call, comm))
STRAIT_CCL(ncclCommDestroy, (Handle comm), (comm), trace_destroy(call, comm))
STRAIT_CCL(ncclCommAbort, (Handle comm), (comm), trace_destroy(call, comm))
// clang-format on

}  // namespace strait::ccl
