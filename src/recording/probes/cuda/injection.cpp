// Starts CUPTI when the driver starts, and gives it up when the program's own profiler asks for it.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "recording/interpose/hooks.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/cuda/buffers.h"
#include "recording/probes/cuda/callbacks.h"
#include "recording/probes/cuda/library.h"
#include "recording/probes/gpu/activity.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/devices.h"
#include "recording/probes/gpu/inventories.h"
#include "recording/probes/telemetry/sampler.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/ticker.h"

namespace strait::cuda {
namespace {

using cupti::Result;

enum class State : uint8_t { kIdle, kTracing, kOff };

std::atomic<State> state = State::kIdle;
std::atomic<const char*> other_profiler = nullptr;  // the name of its library
pid_t tracing_pid = 0;
// Not a record::Mutex: its holder writes to the log.
pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;

bool wants_cupti() {
  const gpu::WordList& domains = gpu::options().domains;
  return gpu::follows_launches() || domains.has("hip_runtime_api") || domains.has("hsa_core_api");
}

void collect(bool last) {
  const gpu::OwnCalls own;
  pthread_mutex_lock(&collecting);
  if (state == State::kTracing) collect_activity(last);
  pthread_mutex_unlock(&collecting);
  const uint64_t asked = state == State::kTracing ? 0 : gpu::cuda_devices_with_contexts();
  for (uint64_t devices = devices_in_use() | asked; devices != 0; devices &= devices - 1) {
    if (const auto index = gpu::index_of_ordinal(gpu::Vendor::kNvidia, std::countr_zero(devices))) {
      telemetry::note_gpu_in_use(gpu::Vendor::kNvidia, *index);
    }
  }
}

void report_other_profiler(const char* library, const char* since) {
  record::give_notice(
      "cupti-held",
      "another profiler (%s) holds CUPTI, which serves one at a time, so CUDA calls, kernels and "
      "copies are not recorded%s. The program runs on, and the other layers are recorded.",
      std::strstr(library, "torch") != nullptr ? "torch.profiler" : library, since);
}

State start() {
  if (const char* library = other_profiler) {
    report_other_profiler(library, "");
    return State::kOff;
  }
  if (!record::open_process_log() || !load_cupti()) return State::kOff;
  Result result = subscribe();
  if (result == Result::kSuccess) {
    result = start_activity();
    if (result == Result::kSuccess) return State::kTracing;
    stop_activity();
    unsubscribe();
  }
  if (result == Result::kHasSubscriber) {
    report_other_profiler("in this process", "");
  } else {
    record::give_notice("cupti",
                        "CUPTI refused to start with %s, so CUDA calls, kernels and copies are not recorded.",
                        describe(result));
  }
  return State::kOff;
}

// The program asked for its profile in its source, so that is the one to keep whole.
void give_way_to(const void* caller) {
  if (gpu::OwnCalls::are_being_made()) return;
  const record::Undisturbed undisturbed;
  const gpu::OwnCalls own;
  other_profiler = interpose::library_name_at(caller);
  if (state != State::kTracing || tracing_pid != getpid()) return;
  pthread_mutex_lock(&collecting);
  if (state.exchange(State::kOff) == State::kTracing) {
    await_open_calls();
    stop_activity();
    unsubscribe();
    report_other_profiler(other_profiler, " from here on");
  }
  pthread_mutex_unlock(&collecting);
}

template <class Function, class... Arguments>
int pass_on(const void* caller, Function* real, Arguments... arguments) {
  constexpr int kNotInitialised = 15;
  give_way_to(caller);
  return real != nullptr ? real(arguments...) : kNotInitialised;
}

}  // namespace

// The driver calls this, in the library that CUDA_INJECTION64_PATH names.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::atomic<bool> called = false;
  const bool samples = !gpu::options().device_metrics.empty();
  if (called.exchange(true) || (!wants_cupti() && !samples)) return 1;
  const record::Undisturbed undisturbed;
  const gpu::OwnCalls own;
  tracing_pid = getpid();
  state = wants_cupti() ? start() : State::kOff;
  if (state == State::kTracing || samples) record::repeat(gpu::kFlushPeriodNs, collect);
  return 1;
}

// A client of CUPTI starts with one of these.
STRAIT_HOOK(int, cuptiSubscribe, (void* subscriber, void* callback, void* user)) {
  return pass_on(__builtin_return_address(0), STRAIT_REAL(cuptiSubscribe), subscriber, callback, user);
}

STRAIT_HOOK(int, cuptiSubscribe_v2, (void* subscriber, void* callback, void* user, void* parameters)) {
  return pass_on(__builtin_return_address(0), STRAIT_REAL(cuptiSubscribe_v2), subscriber, callback, user,
                 parameters);
}

STRAIT_HOOK(int, cuptiActivityRegisterCallbacks, (void* wanted, void* filled)) {
  return pass_on(__builtin_return_address(0), STRAIT_REAL(cuptiActivityRegisterCallbacks), wanted, filled);
}

STRAIT_HOOK(int, cuptiActivityRegisterTimestampCallback, (void* clock)) {
  return pass_on(__builtin_return_address(0), STRAIT_REAL(cuptiActivityRegisterTimestampCallback), clock);
}

}  // namespace strait::cuda
