#include "recording/probes/kernel_counters/profiler.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "recording/format/kernel_counters.h"
#include "recording/probes/kernel_counters/library.h"

namespace strait::kernel_counters {
namespace {

// The driver may run kernels of its own before the program's, as when it loads a module.
constexpr uint32_t kMostRanges = 8;

// CUPTI does not say that its host functions may run side by side.
pthread_mutex_t hosting = PTHREAD_MUTEX_INITIALIZER;
bool is_initialised = false;

bool allocate(Image& image, size_t bytes) {
  std::free(image.image);
  image.bytes = bytes;
  image.image = std::calloc(bytes + 1, 1);
  if (image.image == nullptr) warn("there is no memory for %zu bytes of counters.", bytes);
  return image.image != nullptr;
}

void* open_host(int device, void* context) {
  Initialize initialize;
  is_initialised = is_initialised || STRAIT_CALL(cuptiProfilerInitialize, &initialize);
  ChipName chip{.device = static_cast<size_t>(device)};
  Image available{.owner = context};
  if (!is_initialised || !STRAIT_CALL(cuptiDeviceGetChipName, &chip) ||
      !STRAIT_CALL(cuptiProfilerGetCounterAvailability, &available) ||
      !allocate(available, available.bytes) ||
      !STRAIT_CALL(cuptiProfilerGetCounterAvailability, &available)) {
    return nullptr;
  }
  explain("GPU %d is a %s", device, chip.chip);
  HostInitialize host{.chip = chip.chip, .availability = available.image};
  return STRAIT_CALL(cuptiProfilerHostInitialize, &host) ? host.host : nullptr;
}

// One unknown name spoils the host object for good, and metrics that are added one by one share no passes.
bool add_metrics(Profiler& profiler) {
  char* rest = profiler.list = strdup(variable(format::kernel_counters::kMetrics));
  while (const char* name = profiler.count < kMostMetrics ? strsep(&rest, ",") : nullptr) {
    MetricProperties metric{.host = profiler.host, .name = name};
    if (api.cuptiProfilerHostGetMetricProperties(&metric) == Result::kSuccess) {
      profiler.names[profiler.count++] = name;
    } else {
      explain("the chip lacks %s", name);
    }
  }
  AddMetrics metrics{.host = profiler.host, .names = profiler.names.data(), .count = profiler.count};
  return STRAIT_CALL(cuptiProfilerHostConfigAddMetrics, &metrics);
}

bool make_config(Profiler& profiler) {
  ConfigSize size{.host = profiler.host};
  profiler.config = {.owner = profiler.host};
  if (!STRAIT_CALL(cuptiProfilerHostGetConfigImageSize, &size) || !allocate(profiler.config, size.bytes) ||
      !STRAIT_CALL(cuptiProfilerHostGetConfigImage, &profiler.config)) {
    return false;
  }
  PassCount passes{.bytes = profiler.config.bytes, .config = profiler.config.image};
  if (!STRAIT_CALL(cuptiProfilerHostGetNumOfPasses, &passes)) return false;
  profiler.passes = passes.passes;
  explain("%zu metrics need %zu passes", profiler.count, profiler.passes);
  return true;
}

bool arm(Profiler& profiler) {
  Image& data = profiler.data;
  DataSize size{.profiler = data.owner,
                .names = profiler.names.data(),
                .count = profiler.count,
                .most_ranges = kMostRanges,
                .most_nodes = kMostRanges};
  if (!STRAIT_CALL(cuptiRangeProfilerGetCounterDataSize, &size) || !allocate(data, size.bytes) ||
      !STRAIT_CALL(cuptiRangeProfilerCounterDataImageInitialize, &data)) {
    return false;
  }
  SetConfig config{.profiler = data.owner,
                   .config_bytes = profiler.config.bytes,
                   .config = profiler.config.image,
                   .data_bytes = data.bytes,
                   .data = data.image,
                   .most_ranges = kMostRanges};
  Step start{.profiler = data.owner};
  return STRAIT_CALL(cuptiRangeProfilerSetConfig, &config) && STRAIT_CALL(cuptiRangeProfilerStart, &start);
}

bool evaluate(Profiler& profiler, const Stop& stop) {
  const Image& data = profiler.data;
  Decode decode{.profiler = data.owner};
  DataInfo info{.data = data.image, .bytes = data.bytes};
  if (!STRAIT_CALL(cuptiRangeProfilerDecodeData, &decode) ||
      !STRAIT_CALL(cuptiRangeProfilerGetCounterDataInfo, &info)) {
    return false;
  }
  explain("ranges: %zu", info.ranges);
  if (stop.all_submitted == 0) {
    warn("CUPTI did not run all passes of a launch, so some of its counters are missing.");
  }
  if (info.ranges == 0 || decode.dropped != 0) {
    warn("CUPTI gave %zu ranges for a launch, and dropped %zu.", info.ranges, decode.dropped);
    return false;
  }
  Evaluate values{.host = profiler.host,
                  .data = data.image,
                  .bytes = data.bytes,
                  .range = info.ranges - 1,
                  .names = profiler.names.data(),
                  .count = profiler.count,
                  .values = profiler.values.data()};
  pthread_mutex_lock(&hosting);
  const bool evaluated = STRAIT_CALL(cuptiProfilerHostEvaluateToGpuValues, &values);
  pthread_mutex_unlock(&hosting);
  return evaluated;
}

}  // namespace

void initialise_early() {
  Initialize initialize;
  explain("a context has been made");
  // Whoever has the lock has initialised CUPTI or is about to, and may be waiting for this thread's driver
  // call.
  if (pthread_mutex_trylock(&hosting) != 0) return;
  is_initialised = is_initialised || api.cuptiProfilerInitialize(&initialize) == Result::kSuccess;
  pthread_mutex_unlock(&hosting);
}

bool Profiler::configure(int device, void* context) {
  pthread_mutex_lock(&hosting);
  host = open_host(device, context);
  const bool configured = host != nullptr && add_metrics(*this) && make_config(*this);
  pthread_mutex_unlock(&hosting);
  data = Image{};
  return configured;
}

bool Profiler::start(void* context) {
  // A replay restores the GPU's memory, so nothing else may be writing to it.
  explain("cuCtxSynchronize");
  api.cuCtxSynchronize();
  if (enabled_in != context) {
    release();
    Enable enable{.context = context};
    if (!STRAIT_CALL(cuptiRangeProfilerEnable, &enable)) return false;
    data.owner = enable.profiler;
    enabled_in = context;
  }
  if (!arm(*this)) {
    release();
    return false;
  }
  // CUPTI's header says that automatic ranges need no push, but its sample makes one, and other clients
  // report getting no data without it. So it is made, and may be refused.
  Push push{.profiler = data.owner, .name = "strait"};
  explain("cuptiRangeProfilerPushRange gave %d", static_cast<int>(api.cuptiRangeProfilerPushRange(&push)));
  return true;
}

bool Profiler::stop(bool launched) {
  Step pop{.profiler = data.owner};
  explain("cuptiRangeProfilerPopRange gave %d", static_cast<int>(api.cuptiRangeProfilerPopRange(&pop)));
  Stop end{.profiler = data.owner};
  const bool has_values = STRAIT_CALL(cuptiRangeProfilerStop, &end) && launched && evaluate(*this, end);
  if (!has_values) release();
  return has_values;
}

void Profiler::release() {
  if (std::exchange(enabled_in, nullptr) == nullptr) return;
  Step step{.profiler = data.owner};
  STRAIT_CALL(cuptiRangeProfilerDisable, &step);
}

}  // namespace strait::kernel_counters
