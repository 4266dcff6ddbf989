// Follows the driver's launches, and puts the profiler around those that are wanted.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "recording/format/kernel_counters.h"
#include "recording/probes/kernel_counters/library.h"
#include "recording/probes/kernel_counters/output.h"
#include "recording/probes/kernel_counters/selection.h"

namespace strait::kernel_counters {
namespace {

enum class Role : uint8_t { kNone, kLaunch, kLaunchEx, kGraph, kBeginCapture, kEndCapture };

// By CUPTI's id.
constexpr auto kRoles = [] {
  std::array<Role, 1024> roles{};
#define STRAIT_ROLE(call, id, twin_id, role) roles[id] = roles[twin_id] = Role::role;
  STRAIT_FOLLOWED_CALLS(STRAIT_ROLE)
#undef STRAIT_ROLE
  return roles;
}();

constexpr int kMostFailures = 3;

struct Gpu {
  // The profiler would replay any kernel that comes its way, so a launch that is measured holds this alone.
  // Each GPU has its own, because a kernel on one may wait for a launch on another.
  pthread_rwlock_t launching = PTHREAD_RWLOCK_INITIALIZER;
  std::atomic<int> failures = 0;
  Profiler* profiler = nullptr;
  std::atomic<void*> kept_in = nullptr;  // the context in which the profiler was left enabled
  char* path = nullptr;
};

// The call that a thread is in.
struct Call {
  int depth;
  Gpu* locked;
  bool is_measured;
  Launch launch;
};

constinit std::array<Gpu, 64> gpus{};
constinit thread_local Call call{};
const char* folder = nullptr;
bool is_alone = false;
pid_t own_pid = 0;  // once all calls are followed
std::atomic<uint64_t> launches = 0;
// A launch into a capture runs nothing, and waiting for the context would spoil every capture in it.
std::atomic<int> captures = 0;
std::atomic<bool> saw_graph = false;

void fail(Gpu& gpu, int failures) {
  gpu.failures += failures;
  if (gpu.failures < kMostFailures) {
    warn("this launch of %.200s is not collected.", call.launch.name);
  } else {
    warn("no more counters are collected on GPU %d. The program runs on.", call.launch.device);
  }
}

// CUPTI does not name the kernel of every launch. The handle is a kernel's or a function's.
const char* ask_symbol(void* function) {
  const char* symbol = nullptr;
  return api.cuFuncGetName(&symbol, function) == 0 || api.cuKernelGetName(&symbol, function) == 0 ? symbol
                                                                                                  : nullptr;
}

Launch read_launch(Role role, const CallbackData& data, int device) {
  const auto* plain = static_cast<const LaunchParameters*>(data.parameters);
  const auto* extended = static_cast<const LaunchExParameters*>(data.parameters);
  Launch launch{.id = launches++, .device = device};
  const Shape* shape = role == Role::kLaunch ? &plain->shape : extended->shape;
  launch.function = role == Role::kLaunch ? plain->function : extended->function;
  const char* symbol = data.symbol != nullptr ? data.symbol : ask_symbol(launch.function);
  if (shape == nullptr || symbol == nullptr) {
    explain("launch %lu has no name or no shape", launch.id);
    return launch;
  }
  launch.shape = *shape;
  launch.name = select(symbol, *shape, device);
  return launch;
}

void start_measuring(Gpu& gpu, void* context) {
  explain("launch %lu: %s", call.launch.id, call.launch.name);
  if (gpu.profiler == nullptr) {
    gpu.profiler = static_cast<Profiler*>(std::calloc(1, sizeof(Profiler)));
    if (gpu.profiler == nullptr || !gpu.profiler->configure(call.launch.device, context)) {
      fail(gpu, kMostFailures);
      return;
    }
  }
  call.is_measured = gpu.profiler->start(context);
  if (!call.is_measured) fail(gpu, 1);
}

// The launches that are not measured then run as they would without a profiler, and a context can end.
void release(Gpu& gpu) {
  pthread_rwlock_wrlock(&gpu.launching);
  gpu.profiler->release();
  gpu.kept_in = nullptr;
  pthread_rwlock_unlock(&gpu.launching);
}

void on_resource(uint32_t id, void* context) {
  if (id == cuda::cupti::kContextCreated) return initialise_early();
  ++call.depth;
  for (Gpu& gpu : gpus) {
    if (gpu.kept_in == context) release(gpu);
  }
  --call.depth;
}

void enter(Role role, const CallbackData& data) {
  if (role == Role::kBeginCapture) ++captures;
  if (role == Role::kGraph && !saw_graph.exchange(true)) {
    warn("kernels in CUDA graphs are not collected. Turn the program's graphs off to have them.");
  }
  int device = -1;
  if (api.cuCtxGetDevice(&device) != 0 || static_cast<size_t>(device) >= gpus.size()) return;
  Gpu& gpu = gpus[device];
  const bool may_measure = (role == Role::kLaunch || role == Role::kLaunchEx) && captures == 0;
  call.launch = may_measure ? read_launch(role, data, device) : Launch{};
  call.locked = &gpu;
  if (call.launch.name == nullptr || gpu.failures >= kMostFailures) {
    if (gpu.kept_in != nullptr) release(gpu);
    pthread_rwlock_rdlock(&gpu.launching);
    return;
  }
  pthread_rwlock_wrlock(&gpu.launching);
  if (captures == 0 && gpu.failures < kMostFailures) start_measuring(gpu, data.context);
}

void finish_measuring(Gpu& gpu, bool launched) {
  if (!gpu.profiler->stop(launched)) {
    if (launched) fail(gpu, 1);
  } else if (write_launch(folder, gpu.path, call.launch, *gpu.profiler)) {
    gpu.failures = 0;
  } else {
    fail(gpu, kMostFailures);
  }
  if (!is_alone) gpu.profiler->release();
  gpu.kept_in = gpu.profiler->enabled_in;
}

void leave(Role role, int result) {
  const bool has_ended = result == 0 || result == kCaptureInvalidated || result == kCaptureUnjoined;
  if ((role == Role::kBeginCapture && result != 0) || (role == Role::kEndCapture && has_ended)) --captures;
  if (call.locked == nullptr) return;
  if (call.is_measured) finish_measuring(*call.locked, result == 0);
  pthread_rwlock_unlock(&call.locked->launching);
  call.locked = nullptr;
  call.is_measured = false;
}

void on_call(void* /*user*/, Domain domain, uint32_t id, const void* details) {
  // The child of a fork cannot use the GPU, and may have inherited a held lock.
  if (getpid() != own_pid) return;
  const int error = errno;
  // Only the outermost call is the program's.
  if (domain == Domain::kResource && call.depth == 0) on_resource(id, *static_cast<void* const*>(details));
  if (domain == Domain::kDriver && id < kRoles.size() && kRoles[id] != Role::kNone) {
    const auto& data = *static_cast<const CallbackData*>(details);
    if (data.is_exit == 0 && ++call.depth == 1) enter(kRoles[id], data);
    if (data.is_exit != 0 && call.depth == 1) leave(kRoles[id], *data.result);
    if (data.is_exit != 0 && call.depth > 0) --call.depth;
  }
  errno = error;
}

bool subscribe() {
  void* subscriber = nullptr;
  if (!STRAIT_CALL(cuptiSubscribe, &subscriber, on_call, nullptr)) return false;
  for (uint32_t id = 1; id < kRoles.size(); ++id) {
    if (kRoles[id] == Role::kNone) continue;
    const Result result = api.cuptiEnableCallback(1, subscriber, Domain::kDriver, id);
    if (!succeeded("cuptiEnableCallback", result)) return false;
  }
  for (const uint32_t id : {cuda::cupti::kContextCreated, cuda::cupti::kContextEnding}) {
    api.cuptiEnableCallback(1, subscriber, Domain::kResource, id);
  }
  return true;
}

}  // namespace

// The driver calls this, in the library that CUDA_INJECTION64_PATH names.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  const char* named = variable(format::kernel_counters::kFolder);
  if (folder != nullptr || named[0] == '\0') return 1;
  const int error = errno;
  folder = strdup(named);
  is_alone = variable(format::kernel_counters::kIsAlone)[0] == '1';
  if (folder == nullptr || !load_libraries() || !load_selection() || !subscribe()) {
    warn("no counters are collected. The program runs on.");
  } else {
    own_pid = getpid();
  }
  errno = error;
  return 1;
}

}  // namespace strait::kernel_counters
