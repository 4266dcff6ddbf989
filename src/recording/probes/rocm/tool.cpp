// Each ROCm runtime registers itself as it starts. If the process exports rocprofiler_configure, that loads
// the SDK, which calls the function in every library that has one. Other tools therefore run beside this one.
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/options.h"
#include "recording/probes/gpu_shmem/rocshmem.h"
#include "recording/probes/rocm/activity.h"
#include "recording/probes/rocm/agents.h"
#include "recording/probes/rocm/calls.h"
#include "recording/probes/rocm/library.h"
#include "recording/probes/rocm/registration.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::rocm {
namespace {

int initialize(void* /*finalize_early*/, void* /*data*/) {
  constexpr const char* kLost = "HIP calls, kernels, copies and GPU metrics";
  const record::Undisturbed undisturbed;
  const gpu::OwnCalls own;
  if (!succeeded(api.create_context(&context), "create_context", kLost)) return 0;
  load_agents();
  trace_calls();
  trace_activity();
  // Most programs would miss nothing, so the message waits until rocSHMEM registers.
  if (gpu::options().domains.has("rocshmem_api") && !gpu_shmem::trace_rocshmem()) note_lack_of_rocshmem();
  if (succeeded(api.start_context(context), "start_context", kLost)) keep_collecting();
  return 0;
}

void finalize(void* /*data*/) {
  const record::Undisturbed undisturbed;
  if (!record::Locked::any_by_this_thread()) stop_collecting();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const sdk::Tool* rocprofiler_configure(uint32_t version,
                                                                                 const char* /*version_text*/,
                                                                                 uint32_t /*priority*/,
                                                                                 void* client) {
  static constexpr sdk::Tool kTool{sizeof(sdk::Tool), initialize, finalize, nullptr};
  const record::Undisturbed undisturbed;
  if (!wants_sdk() || !record::open_process_log()) return nullptr;
  if (!sdk::is_supported(version)) {
    record::give_notice(
        "rocprofiler-sdk",
        "rocprofiler-sdk is version %u.%u.%u, and Strait needs 0.6 or 1.x (from ROCm 6.4 on), so %s.",
        version / 10000, version / 100 % 100, version % 100, kNothingRecorded);
    return nullptr;
  }
  if (!bind_sdk(__builtin_return_address(0))) return nullptr;
  sdk_version = version;
  if (version < sdk::kVersion1) {
    static_cast<sdk::v0::ClientId*>(client)->name = "strait";
  } else {
    static_cast<sdk::ClientId*>(client)->name = "strait";
  }
  return &kTool;
}

}  // namespace strait::rocm
