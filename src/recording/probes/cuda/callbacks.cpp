// Callbacks, and not CUPTI's records of calls: they cost no more, they nest under the MPI or NCCL call that
// made them, and a call that never returns is in the log.
#include "recording/probes/cuda/callbacks.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "recording/probes/cuda/graph_nodes.h"
#include "recording/probes/cuda/library.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/event_types.h"
#include "recording/probes/gpu/options.h"
#include "recording/record/definitions.h"
#include "recording/record/pause.h"
#include "recording/record/system.h"

namespace strait::cuda {
namespace {

using cupti::Domain;

// CUDA 13.0's ids end at 807.
constexpr uint32_t kIds = 2048;

struct Function {
  gpu::FunctionName name;
  gpu::Context context;
  bool recorded;
  bool launches;
  bool returns_status;
  bool may_wait;
  bool pauses;
  bool resumes;
  bool is_quick;  // a recorded launch of the runtime's that does not wait, and hides the driver's
};

constinit std::array<std::array<Function, kIds>, 2> functions{};  // the driver's, and the runtime's
void* subscriber = nullptr;
bool wants_every_driver_call = false;
std::atomic<uint64_t> devices = 0;

constexpr uint64_t kNoLaunch = UINT64_MAX;
// The correlation of the runtime's launch that the thread is in.
[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t runtime_launch = kNoLaunch;

// The end of a call is never announced once Strait has unsubscribed, so that waits for the open ones.
// Launches are short, and too many to count.
std::atomic<bool> leaving = false;
std::atomic<int> waiting_calls = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local int own_waiting_calls = 0;

void count_waiting(int change) {
  own_waiting_calls += change;
  waiting_calls += change;
}

Function& function_of(Domain domain, uint32_t id) {
  return functions[domain == Domain::kRuntime ? 1 : 0][id];
}

// "cudaMemcpy_ptds_v7000" and "__cudaLaunchKernel_v13000" as the program's source has them.
std::string_view plain_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  return {name.data(), std::min(name.find('_'), name.size())};
}

void note_context(void* context) {
  uint32_t device = 0;
  if (api.cuptiGetDeviceId(context, &device) == cupti::Result::kSuccess && device < 64) {
    devices |= uint64_t{1} << device;
  }
}

[[gnu::noinline]] void on_any_call(Domain domain, uint32_t id, const void* data) {
  if (domain == Domain::kResource && id != cupti::kContextCreated) return note_graph_node(id, data);
  if (domain == Domain::kResource) return note_context(*static_cast<void* const*>(data));
  const auto& call = *static_cast<const cupti::CallbackData*>(data);
  Function& function = function_of(domain, id);
  if (domain == Domain::kRuntime && function.launches && !wants_every_driver_call) {
    runtime_launch = call.is_exit != 0 ? kNoLaunch : call.correlation;
  }
  if (call.is_exit != 0) {
    gpu::end_call(function.returns_status && call.result != nullptr ? *call.result : 0);
    if (function.may_wait && own_waiting_calls != 0) count_waiting(-1);
    return;
  }
  if (function.pauses || function.resumes) record::set_paused(function.pauses);
  const bool recorded = function.recorded && !record::Locked::any_by_this_thread() && !leaving;
  if (function.may_wait && (recorded || own_waiting_calls != 0)) count_waiting(1);
  gpu::begin_call({.event_type = recorded ? &gpu::event_type::kCudaCall : nullptr,
                   .name = recorded ? function.name.site(gpu::event_type::kCudaCall) : record::kNoSite,
                   .context = function.context,
                   .correlation = call.correlation,
                   .launches = function.launches,
                   .even_inside = wants_every_driver_call});
}

// A launch comes here four times. Each way is short and straight, and they lie together.
[[gnu::noinline, gnu::hot]] void on_launch(uint32_t id, const cupti::CallbackData& call) {
  const uintptr_t name = function_of(Domain::kRuntime, id).name.known_site.load(std::memory_order_acquire);
  runtime_launch = call.correlation;
  if (leaving || !gpu::try_begin_launch(gpu::event_type::kCudaCall, name, call.correlation)) [[unlikely]] {
    on_any_call(Domain::kRuntime, id, &call);
  }
}

[[gnu::noinline, gnu::hot]] void on_launched(const int* result) {
  runtime_launch = kNoLaunch;
  gpu::end_call(result != nullptr ? *result : 0);
}

[[gnu::hot]] void on_callback(void* /*user*/, Domain domain, uint32_t id, const void* data) {
  const auto* call = static_cast<const cupti::CallbackData*>(data);
  // The driver's part in a launch of the runtime's adds nothing.
  if (domain == Domain::kDriver && call->correlation == runtime_launch) return;
  if (domain != Domain::kRuntime || !function_of(domain, id).is_quick) return on_any_call(domain, id, data);
  call->is_exit != 0 ? on_launched(call->result) : on_launch(id, *call);
}

void enable_functions(Domain domain, bool domain_is_recorded) {
  for (uint32_t id = 1; id < kIds; ++id) {
    const char* name = nullptr;
    if (api.cuptiGetCallbackName(domain, id, &name) != cupti::Result::kSuccess || name == nullptr) continue;
    Function& function = function_of(domain, id);
    const std::string_view plain = function.name.text = plain_name(name);
    const gpu::CallKind kind = gpu::kind_of_call(plain);
    function.recorded = domain_is_recorded && (kind != gpu::CallKind::kQuery || gpu::options().all_calls);
    function.context = gpu::context_of_call(plain, kind);
    function.launches = kind == gpu::CallKind::kLaunch;
    function.may_wait = plain.find("Launch") == std::string_view::npos;
    function.is_quick = domain == Domain::kRuntime && function.recorded && function.launches &&
                        !function.may_wait && !wants_every_driver_call;
    function.returns_status = !plain.starts_with("cudaGetError") && plain != "cudaCreateChannelDesc";
    function.pauses = plain.ends_with("ProfilerStop");
    function.resumes = plain.ends_with("ProfilerStart");
    if (function.recorded || function.pauses || function.resumes ||
        (function.launches && gpu::follows_launches())) {
      api.cuptiEnableCallback(1, subscriber, domain, id);
    }
  }
}

void forget_parent() {
  for (auto& domain : functions) {
    for (Function& function : domain) function.name.forget();
  }
}

}  // namespace

cupti::Result subscribe() {
  const cupti::Result result = api.cuptiSubscribe(&subscriber, on_callback, nullptr);
  if (result != cupti::Result::kSuccess) return result;
  pthread_atfork(nullptr, nullptr, forget_parent);
  pytorch::look_for_library();
  const bool wants_programs_calls = gpu::options().domains.has("hip_runtime_api");
  wants_every_driver_call = gpu::options().domains.has("hsa_core_api");
  enable_functions(Domain::kRuntime, wants_programs_calls);
  enable_functions(Domain::kDriver, wants_programs_calls || wants_every_driver_call);
  api.cuptiEnableCallback(1, subscriber, Domain::kResource, cupti::kContextCreated);
  follow_graph_nodes(subscriber);
  return result;
}

void await_open_calls() {
  constexpr int kMostNaps = 1000;
  leaving = true;
  int naps = 0;
  do {
    usleep(5000);
  } while (waiting_calls > own_waiting_calls && ++naps < kMostNaps);
}

void unsubscribe() { api.cuptiUnsubscribe(subscriber); }

uint64_t devices_in_use() { return devices; }

}  // namespace strait::cuda
