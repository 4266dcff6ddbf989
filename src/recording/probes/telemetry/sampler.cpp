#include "recording/probes/telemetry/sampler.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "recording/probes/gpu/devices.h"
#include "recording/probes/gpu/event_types.h"
#include "recording/probes/telemetry/background_task.h"
#include "recording/probes/telemetry/exceptions.h"
#include "recording/probes/telemetry/monitor.h"
#include "recording/record/clock.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/ticker.h"
#include "recording/record/traced_call.h"

namespace strait::telemetry {
namespace {

using gpu::Vendor;

struct Series {
  const char* word;  // in AMD_SMI_METRICS
  Metric metric;
  const char* symbol;
  const char* key;
  const char* unit;
  int64_t divisor;
  bool counts_from_first = false;  // the library counts from the driver's start
};

constexpr auto kSeries = std::to_array<Series>({
    {"busy", Metric::kBusyPercent, "GFX Busy", "device_busy_gfx", "%", 1},
    {"temp", Metric::kMillidegrees, "Temperature", "device_temp", "deg C", 1000},
    {"power", Metric::kMilliwatts, "Current Power", "device_power", "W", 1000},
    {"clock", Metric::kMegahertz, "GFX Clock", "device_clock_gfx", "MHz", 1},
    {"throttle", Metric::kPowerThrottle, "Power Throttle", "device_throttle_power", "%", 1},
    {"throttle", Metric::kThermalThrottle, "Thermal Throttle", "device_throttle_thermal", "%", 1},
    {"mem_usage", Metric::kUsedBytes, "Memory Usage", "device_memory_usage", "bytes", 1},
    {"xgmi", Metric::kLinkReceivedBytes, "Link Read Data", "device_link_read_data", "bytes", 1, true},
    {"xgmi", Metric::kLinkSentBytes, "Link Write Data", "device_link_write_data", "bytes", 1, true},
    {"pcie", Metric::kPcieLanes, "PCIe Link Width", "device_pcie_link_width", "lanes", 1},
    {"pcie", Metric::kPcieMegatransfers, "PCIe Link Speed", "device_pcie_link_speed", "GT/s", 1000},
});

constexpr auto kSample =
    format::make_event_type(format::kFirstTelemetryEventType, "sample", "device", {format::Paradigm::kGpu},
                            gpu::field::kSample, format::kSpanEventType, "amd_smi");

enum class Use : uint8_t { kNone, kDescribed, kSampled };

// Only the sampling thread's.
struct Source {
  bool is_known = false;
  size_t position = 0;  // in the monitor's list
  int64_t sampled_ns = 0;
  std::array<bool, kSeries.size()> is_wanted{};
  std::array<uintptr_t, kSeries.size()> sites{};
  std::array<int64_t, kSeries.size()> baselines{};
};

struct Sampler {
  std::array<std::atomic<Use>, gpu::kMostGpus> uses{};
  std::array<Source, gpu::kMostGpus> sources;
  BackgroundTask starting;
  std::atomic<bool> has_ended = false;
};

constinit std::array<Sampler, 2> samplers;  // by Vendor

Sampler& sampler_of(Vendor vendor) { return samplers[static_cast<size_t>(vendor)]; }

int64_t period_ns(Vendor vendor) {
  return std::max(gpu::options().sampling_period_ns, monitor_of(vendor).shortest_period_ns);
}

void describe(Vendor vendor, int64_t index, const gpu::Identity& gpu) {
  record::define(format::Definition::kGpu, {index},
                 {monitor_of(vendor).vendor, gpu.model.data(), gpu.uuid.data()});
}

void report(Vendor vendor, const char* failure) {
  record::give_notice(vendor == Vendor::kAmd ? "rocm-smi" : "nvml",
                      "%s %s, so GPU utilisation, memory, power and temperature are not sampled. "
                      "STRAIT_USE_AMD_SMI=OFF stops Strait from trying.",
                      monitor_of(vendor).name, failure);
}

// A monitor has an order of its own, which is trusted only when there is nothing to compare.
std::optional<size_t> position_of(int64_t index, const gpu::Identity& gpu, const gpu::Inventory& listed) {
  if (const auto found = listed.find(gpu)) return found;
  if (static_cast<size_t>(index) >= listed.size) return std::nullopt;
  const gpu::Identity& there = listed.gpus[index];
  const bool differs =
      (gpu.pci_address != 0 && there.pci_address != 0) || (gpu.uuid[0] != '\0' && there.uuid[0] != '\0');
  return differs ? std::nullopt : std::optional<size_t>(index);
}

Source find_source(Vendor vendor, int64_t index, const gpu::Inventory& listed) {
  const gpu::Identity gpu = gpu::identity_of(vendor, index);
  const std::optional<size_t> position = position_of(index, gpu, listed);
  if (!position) {
    report(vendor, "does not list a GPU that the program uses");
    return {.is_known = true};
  }
  if (gpu.model[0] == '\0') describe(vendor, index, listed.gpus[*position]);
  Source source{.is_known = true, .position = *position};
  for (size_t i = 0; i < kSeries.size(); ++i) {
    source.is_wanted[i] = gpu::options().device_metrics.has(kSeries[i].word);
  }
  return source;
}

uintptr_t site_of(const Series& series, int64_t index) {
  std::array<char, 64> track{};
  std::snprintf(track.data(), track.size(), "GPU [%d] %s (S)", static_cast<int>(index), series.symbol);
  return record::counter_site(kSample,
                              {track.data(), series.symbol, series.key, series.unit, index, series.divisor});
}

void sample_gpu(Vendor vendor, int64_t index, Source& source) {
  const Monitor& monitor = monitor_of(vendor);
  if (monitor.refresh != nullptr) run_catching([&] { monitor.refresh(source.position); });
  for (size_t i = 0; i < kSeries.size(); ++i) {
    if (!source.is_wanted[i]) continue;
    // A query that throws leaves it unsupported.
    Reading reading;
    run_catching([&] { reading = monitor.read(source.position, kSeries[i].metric); });
    if (reading.outcome == Reading::kUnsupported) source.is_wanted[i] = false;
    if (reading.outcome != Reading::kValue) continue;
    if (source.sites[i] == record::kNoSite) {
      source.sites[i] = site_of(kSeries[i], index);
      if (kSeries[i].counts_from_first) source.baselines[i] = reading.value;
    }
    record::record_sample(kSample, source.sites[i], record::now_ticks(), reading.value - source.baselines[i]);
  }
}

template <Vendor kVendor>
void sample(bool last) {
  Sampler& sampler = sampler_of(kVendor);
  const int64_t now_ns = record::read_clock_ns(CLOCK_MONOTONIC);
  for (size_t i = 0; i < gpu::kMostGpus; ++i) {
    if (sampler.uses[i] != Use::kSampled) continue;
    const auto index = static_cast<int64_t>(i);
    Source& source = sampler.sources[i];
    // The ticker's first run and its last may come right after another.
    if (source.is_known && now_ns - source.sampled_ns < period_ns(kVendor) / 2) continue;
    if (!source.is_known) source = find_source(kVendor, index, *await_monitor(kVendor, 0));
    source.sampled_ns = now_ns;
    sample_gpu(kVendor, index, source);
  }
  if (last) sampler.has_ended = true;
}

template <Vendor kVendor>
void start_sampling() {
  // The child of a fork cannot finish a start that its parent began.
  constexpr int64_t kLongestStartNs = 60'000'000'000;
  if (await_monitor(kVendor, kLongestStartNs) == nullptr) {
    if (const char* failure = monitor_failure(kVendor)) report(kVendor, failure);
    return;
  }
  // The library has then made all its variables, so the ticker ends before they are destroyed.
  sample<kVendor>(false);
  record::repeat(period_ns(kVendor), sample<kVendor>);
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    for (Sampler& sampler : samplers) {
      for (size_t i = 0; i < gpu::kMostGpus; ++i) {
        if (sampler.uses[i] == Use::kNone) continue;
        sampler.uses[i] = Use::kNone;
        sampler.sources[i] = {};
      }
      sampler.starting.forget();
      sampler.has_ended = false;
    }
  });
}

}  // namespace

void note_gpu_in_use(Vendor vendor, int64_t gpu) {
  Sampler& sampler = sampler_of(vendor);
  Use unused = Use::kNone;
  if (static_cast<size_t>(gpu) >= gpu::kMostGpus || sampler.uses[gpu] != unused) return;
  if (record::Locked::any_by_this_thread() ||
      !sampler.uses[gpu].compare_exchange_strong(unused, Use::kDescribed)) {
    return;
  }
  const record::Undisturbed undisturbed;
  describe(vendor, gpu, gpu::identity_of(vendor, gpu));
  if (gpu::options().device_metrics.empty() || !gpu::options().samples(gpu)) return;
  sampler.uses[gpu] = Use::kSampled;
  // CUPTI's last collection comes after the last sample, and may be the first to see this GPU.
  if (sampler.has_ended && vendor == Vendor::kNvidia) return sample<Vendor::kNvidia>(true);
  // From here, so that an exit which begins now is too late to forbid it.
  await_monitor(vendor, 0);
  sampler.starting.start(vendor == Vendor::kAmd ? start_sampling<Vendor::kAmd>
                                                : start_sampling<Vendor::kNvidia>);
}

}  // namespace strait::telemetry
