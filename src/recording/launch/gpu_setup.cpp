#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "recording/format/probe_environment.h"
#include "recording/launch/layers.h"
#include "settings/gpu.h"

namespace strait::launch {
namespace {

namespace probe = format::probe_environment;
using settings::Key;

constexpr const char* kGpuProbe = "libstrait-gpu.so";

// CUDA and NVTX each load one tool.
struct ToolSlot {
  const char* variable;
  const char* gives;
  bool is_wanted;
};

Variables variables_of(const settings::GpuPlan& plan) {
  const char* storage = plan.storage ? "1" : "0";
  return {{probe::kGpuDomains, join(plan.domains, ",")},
          {probe::kAllGpuCalls, plan.all_calls ? "1" : "0"},
          {probe::kCuptiLibrary, plan.cupti_library},
          {probe::kCuptiFlush, plan.flushes_cupti ? "1" : "0"},
          {probe::kStorage, plan.storage_asked_for ? "2" : storage},
          {probe::kStorageMetrics, join(plan.storage_metrics, ",")},
          {probe::kDeviceMetrics, join(plan.device_metrics, ",")},
          {probe::kSamplingPeriodNs, std::to_string(plan.sampling_period_ns)},
          {probe::kSampledGpus, join(plan.sampled_gpus, ",")}};
}

bool set_up(const settings::Settings& settings, LayerSetup& setup) {
  const settings::GpuPlan plan = settings::plan_gpu_layers(settings);
  std::ranges::copy(plan.warnings, std::back_inserter(setup.warnings));
  if (plan.records_anything()) std::ranges::copy(variables_of(plan), std::back_inserter(setup.variables));
  const bool wants_cuda = !plan.domains.empty() || !plan.device_metrics.empty();
  for (const ToolSlot& slot :
       {ToolSlot{"CUDA_INJECTION64_PATH", "CUDA calls, kernels and copies", wants_cuda},
        ToolSlot{"NVTX_INJECTION64_PATH", "NVTX ranges", plan.has_domain("marker_api")}}) {
    const fs::path named = environment(slot.variable);
    if (named.empty() || named.filename() == kGpuProbe) {
      if (slot.is_wanted) setup.injections.push_back({slot.variable, kGpuProbe});
    } else if (settings.is_on(Key::kUseGpu)) {
      setup.warnings.push_back(
          fmt::format("{} names another profiler, {}, so {} are not recorded. Unset it to have them.",
                      slot.variable, named.string(), slot.gives));
    }
  }
  return plan.records_anything();
}

}  // namespace

// CUDA, HIP, their collectives and their storage share their state, and so one probe.
Layer gpu_layer() {
  Layer layer{.probe = kGpuProbe,
              .tracing_switches = {Key::kUseGpu, Key::kUseCcl},
              .other_switches = {Key::kUseDeviceTelemetry},
              .set_up = set_up,
              .features = {{"cuda", "tracing CUDA", "probes nvidia_gpu cupti"},
                           {"nvidia_telemetry", "NVIDIA's device counters", "probes nvidia_gpu nvml"},
                           {"hip", "tracing HIP", "probes amd_gpu amd_permission rocprofiler_sdk"},
                           {"amd_telemetry", "AMD's device counters", "probes amd_gpu rocm_smi"}}};
#if STRAIT_HIPFILE_SUPPORT
  layer.tracing_switches.push_back(Key::kUseStorage);
#endif
  return layer;
}

}  // namespace strait::launch
