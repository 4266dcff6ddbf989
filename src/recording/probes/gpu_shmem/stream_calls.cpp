#include "recording/probes/gpu_shmem/stream_calls.h"

#include <tuple>

#include "recording/probes/gpu/launches.h"
#include "recording/record/traced_call.h"

namespace strait::gpu_shmem {
namespace {

struct OpenCall {
  uint32_t depth = 0;
  uint32_t outer_batch = 0;
  record::TracedCall traced;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local OpenCall open;

// As for MPI's collectives: what this PE contributes, and what it ends up with, its own block included. An
// unknown team counts as little as any team could.
std::array<int64_t, 3> size_and_volumes(Operation operation, const Arguments& arguments, Team team) {
  const int64_t block = arguments[kBlockArgument];
  const int64_t size = std::max(team.size, 0);
  if (operation == kAlltoall) {
    const int64_t bytes = block * std::max<int64_t>(size, 1);
    return {size, bytes, bytes};
  }
  const bool is_root = team.own_pe >= 0 && team.own_pe == arguments[kRootArgument];
  return {size, is_root ? block : 0, block};
}

}  // namespace

void begin_call(Library library, Operation operation, uintptr_t site, const Arguments& arguments, Team team) {
  if (open.depth++ != 0) return;
  const Function& function = kFunctions[operation];
  const uint32_t batch = gpu::new_batch();
  open.outer_batch = gpu::set_batch(batch);
  Arguments values = arguments;
  values[function.parameter_count] = batch;
  if (function.has_team) {
    std::ranges::copy(size_and_volumes(operation, arguments, team), &values[function.parameter_count + 1]);
  }
  const format::EventType& event_type = kEventTypes[static_cast<size_t>(library)][operation];
  open.traced =
      std::apply([&](auto... value) { return record::TracedCall(event_type, site, {value...}); }, values);
}

void end_call(int error) {
  // Tracing may have started inside the call.
  if (open.depth == 0 || --open.depth != 0) return;
  open.traced.leave(error);
  gpu::set_batch(open.outer_batch);
}

}  // namespace strait::gpu_shmem
