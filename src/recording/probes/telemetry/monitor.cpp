#include "recording/probes/telemetry/monitor.h"

#include <cstdarg>
#include <cstdio>

#include "recording/probes/telemetry/background_task.h"
#include "recording/probes/telemetry/exceptions.h"

namespace strait::telemetry {
namespace {

using gpu::Vendor;

struct State {
  BackgroundTask opening;
  bool is_open = false;
  Failure failure{};
  gpu::Inventory gpus{};
};

constinit std::array<State, 2> states;  // by Vendor
constinit std::array<std::atomic<const Monitor*>, 2> monitors{&kNvml, &kAmdSmi};

template <Vendor kVendor>
void open() {
  State& state = states[static_cast<size_t>(kVendor)];
  const bool returned = run_catching([&] {
    const Library library = (kVendor == Vendor::kAmd ? find_amd_library : find_nvidia_library)(state.failure);
    monitors[static_cast<size_t>(kVendor)] = library.monitor;
    state.is_open =
        library.address != nullptr && library.monitor->open(library.address, state.gpus, state.failure);
  });
  if (!returned) fail(state.failure, "threw an exception as it started");
}

}  // namespace

const Monitor& monitor_of(Vendor vendor) { return *monitors[static_cast<size_t>(vendor)].load(); }

const gpu::Inventory* await_monitor(Vendor vendor, int64_t most_ns) {
  State& state = states[static_cast<size_t>(vendor)];
  if (monitor_of(vendor).can_start_at_exit || !is_exiting()) {
    state.opening.start(vendor == Vendor::kAmd ? open<Vendor::kAmd> : open<Vendor::kNvidia>);
  }
  return state.opening.wait(most_ns) && state.is_open ? &state.gpus : nullptr;
}

const char* monitor_failure(Vendor vendor) {
  const State& state = states[static_cast<size_t>(vendor)];
  return state.opening.wait(0) && !state.is_open ? state.failure.data() : nullptr;
}

bool fail(Failure& failure, const char* message, ...) {
  va_list arguments;
  va_start(arguments, message);
  std::vsnprintf(failure.data(), failure.size(), message, arguments);
  va_end(arguments);
  return false;
}

}  // namespace strait::telemetry
