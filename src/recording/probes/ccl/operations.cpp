// As for MPI, the bytes of a collective are those of this rank's buffers: what it contributes and what it
// ends up with, its own block included, whether or not the call is in place.
#include "recording/probes/ccl/operations.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "recording/format/ccl_functions.h"
#include "recording/probes/ccl/communicators.h"
#include "recording/probes/ccl/event_types.h"
#include "recording/probes/ccl/handovers.h"
#include "recording/probes/gpu/launches.h"
#include "recording/record/definitions.h"

namespace strait::ccl {
namespace {

// The libraries keep groups by thread.
struct Group {
  uint32_t depth;
  uint32_t batch;       // 0 until its first operation
  Handle communicator;  // of its latest
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Group group{};

uint32_t batch_of_next_operation() {
  if (group.depth == 0) return gpu::new_batch();
  if (group.batch == 0) group.batch = gpu::new_batch();
  return group.batch;
}

struct Elements {
  size_t sent = 0;
  size_t received = 0;
};

Elements elements_of(Rule rule, const Operation& operation, const Communicator& communicator) {
  const auto ranks = static_cast<size_t>(std::max(communicator.size, 0));
  const size_t one = operation.count;
  const size_t all = one * ranks;
  const bool is_root = operation.other_rank == communicator.rank;
  const auto sum = [&](const size_t* counts) {
    return counts != nullptr ? std::accumulate(counts, counts + ranks, size_t{0}) : all;
  };
  switch (rule) {
    case Rule::kAllReduce: return {one, one};
    case Rule::kAllGather: return {one, all};
    case Rule::kReduceScatter: return {all, one};
    case Rule::kAllToAll: return {sum(operation.send_counts), sum(operation.receive_counts)};
    case Rule::kBroadcast: return {is_root ? one : 0, is_root ? 0 : one};
    case Rule::kReduce: return {one, is_root ? one : 0};
    case Rule::kGather: return {one, is_root ? all : 0};
    case Rule::kScatter: return {is_root ? all : 0, one};
    case Rule::kPut:
    case Rule::kSend: return {one, 0};
    case Rule::kReceive: return {0, one};
    default: return {};
  }
}

Datatype datatype_of(int number) {
  return static_cast<size_t>(number) < kDatatypes.size() ? kDatatypes[number] : Datatype{"unknown", 0};
}

int64_t reduction_text(int number) {
  if (number < 0) return 0;
  return record::text_id(static_cast<size_t>(number) < kReductions.size() ? kReductions[number]
                                                                          : "premulsum");
}

}  // namespace

int trace_operation(const Call& call, const Operation& operation) {
  const Communicator communicator = describe(call, operation.communicator);
  const Rule rule = kFunctions[call.function].rule;
  const Elements elements = elements_of(rule, operation, communicator);
  const Datatype datatype = datatype_of(operation.datatype);
  const auto bytes = [&](size_t count) { return static_cast<int64_t>(count * datatype.bytes); };
  const size_t count = operation.send_counts != nullptr ? elements.sent : operation.count;
  const uint32_t batch = batch_of_next_operation();
  const bool is_captured = communicator.size > 1 && call.is_capturing(operation.stream);
  const bool is_numbered = is_collective(rule) && !is_captured && communicator.collectives != nullptr;
  const int64_t sequence = is_numbered ? *communicator.collectives + 1 : 0;
  const format::Field* fields = field::of(rule).data();
  group.communicator = operation.communicator;
  const uint32_t launched = group.depth == 0 ? batch : 0;
  begin_handover(launched, operation.communicator);
  const int result =
      call.run({communicator.id, communicator.rank, communicator.size, communicator.gpu,
                reinterpret_cast<int64_t>(operation.stream), batch,
                rule != Rule::kSignal ? record::text_id(datatype.name) : 0,
                fields == field::kRooted.data() ? sequence : reduction_text(operation.reduction),
                static_cast<int64_t>(count), bytes(elements.sent), bytes(elements.received),
                fields == field::kRootless.data() ? sequence : operation.other_rank},
               batch, is_captured);
  end_handover(launched, operation.communicator, result);
  if (is_numbered && !is_failure(result)) ++*communicator.collectives;
  return result;
}

int trace_wait_signal(const Call& call, const AwaitedSignals* awaited, int count, Handle handle,
                      const void* stream) {
  Operation operation{.communicator = handle, .stream = stream, .other_rank = format::kAnyPeer};
  for (int i = 0; awaited != nullptr && i < count; ++i) {
    operation.count += static_cast<size_t>(awaited[i].count);
    operation.other_rank =
        i == 0 || awaited[i].peer == operation.other_rank ? awaited[i].peer : format::kAnyPeer;
  }
  return trace_operation(call, operation);
}

int trace_group_start(const Call& call) {
  const int result = call.run({});
  if (!is_failure(result)) ++group.depth;
  return result;
}

// Only the outermost end launches anything, and it ends the group even if it fails.
int trace_group_end(const Call& call) {
  if (group.depth != 0) --group.depth;
  const uint32_t batch = group.depth == 0 ? std::exchange(group.batch, 0) : 0;
  begin_handover(batch, group.communicator);
  const int result = call.run({batch}, batch);
  end_handover(batch, group.communicator, result);
  if (group.depth == 0 && result == kSuccess) collect_late_handles();
  return result;
}

}  // namespace strait::ccl
