// What is checked, and what each feature needs, beside what the layers' descriptors say. Scripts rely on the
// ids.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "doctor/checks.h"

namespace strait::doctor {
namespace {

constexpr std::string_view kGetNvidia =
    "Run this on a node with an NVIDIA GPU, inside an allocation that has it.";

std::vector<Check> host_checks() {
  return {
      {"probes", "Strait's probes", check_probes,
       "Install Strait again, whole, on a filesystem that allows programs and at a path without a colon."},
      {"x86_64", "x86-64 processor", check_processor, "Other processors are not supported for this."},
      {"glibc", "glibc 2.35 or later", check_unwinding,
       "Run the program on a newer system or in a container, or trace its functions with `strait "
       "instrument`."},
      {"local_folder", "node-local folder", check_local_folder,
       "Set TMPDIR to a folder of yours on this node's disk or in its memory."},
      {"launcher", "MPI launcher", check_launcher, launch::kGetMpi},
  };
}

std::vector<Check> gpu_checks() {
  return {
      {"nvidia_gpu", "NVIDIA GPU", check_nvidia_gpu, kGetNvidia},
      {"cupti", "CUPTI", check_cupti,
       "Set CUDA_HOME to a CUDA toolkit from 11.8 up to the driver's version, or STRAIT_CUPTI_LIBRARY to its "
       "libcupti.so."},
      {"range_profiler", "CUPTI's range profiler", check_range_profiler,
       "Set CUDA_HOME to a CUDA toolkit from 12.6 up to the driver's version."},
      {"nvidia_permission", "access to NVIDIA's counters", check_nvidia_permission,
       "Run as root (in a container, with --cap-add=SYS_ADMIN), or have the module nvidia loaded with "
       "NVreg_RestrictProfilingToAdminUsers=0."},
      {"nvml", "NVML", check_nvml, "Install libnvidia-ml.so.1 of the same version as the driver."},
      {"amd_gpu", "AMD GPU", check_amd_gpu, "Run this on a node with an AMD GPU and the amdgpu driver."},
      {"amd_permission", "access to AMD's GPUs", check_amd_permission,
       "Join the group that owns /dev/kfd, usually render. Give a container /dev/kfd and /dev/dri."},
      {"amd_counters", "AMD GPU with known counters", check_amd_counters,
       "Use an MI100, MI200, MI300 or MI350."},
      {"rocprofiler_sdk", "rocprofiler-sdk", check_rocprofiler_sdk,
       "Install it from ROCm 7.0 or later, and set ROCM_PATH."},
      {"rocprofv3", "rocprofv3", check_rocprofv3,
       "Install ROCm's rocprofiler-sdk, and put it on PATH or set ROCM_PATH."},
      {"rocm_smi", "ROCm SMI", check_rocm_smi, "Install ROCm's rocm-smi-lib, and set ROCM_PATH."},
      {"nvrtc", "NVRTC", check_nvrtc, "Set CUDA_HOME to a CUDA toolkit."},
      {"hiprtc", "hipRTC", check_hiprtc, "Set ROCM_PATH to an installation of HIP."},
      {"clang", "clang and lld", check_clang, "Install both (Debian: clang-22 lld-22), or set ROCM_PATH."},
  };
}

constexpr auto kKernelFeatures = std::to_array<launch::Feature>({
    {"nvidia_kernel_profile", "kernel counters on NVIDIA",
     "probes nvidia_gpu range_profiler nvidia_permission"},
    {"amd_kernel_profile", "kernel counters on AMD", "amd_gpu amd_counters amd_permission rocprofv3"},
    {"cache", "the kernel cache", "probes local_folder nvrtc|hiprtc"},
    {"nvidia_library", "kernel libraries for NVIDIA", "nvrtc"},
    {"amd_library", "kernel libraries for AMD", "clang"},
});

std::vector<launch::Feature> all_features() {
  std::vector<launch::Feature> features{{"reports", "analysing existing recordings", ""}};
  for (const launch::Layer& layer : launch::layers()) {
    std::ranges::copy(layer.features, std::back_inserter(features));
  }
  std::ranges::copy(kKernelFeatures, std::back_inserter(features));
  return features;
}

}  // namespace

std::vector<Check> all_checks() {
  std::vector<Check> checks = host_checks();
  for (const launch::Layer& layer : launch::layers()) {
    for (const launch::TracedLibrary& library : layer.libraries) {
      checks.push_back(
          {library.id, library.name, [library] { return check_library(library); }, library.cure});
    }
  }
  std::ranges::copy(gpu_checks(), std::back_inserter(checks));
  return checks;
}

std::vector<Feature> judge_features(const std::vector<Component>& components) {
  const auto serves = [](const Component* component) {
    return component->answer.state == State::kFound || component->answer.state == State::kUnknown;
  };
  std::vector<Feature> features;
  for (const launch::Feature& wanted : all_features()) {
    Feature& feature = features.emplace_back(Feature{wanted.id, wanted.name, {}});
    for (std::string need : split(wanted.needs, " ")) {
      std::ranges::replace(need, '|', ' ');
      std::vector<const Component*> ways;
      for (const Component& component : components) {
        if (is_listed(need, component.check->id)) ways.push_back(&component);
      }
      if (std::ranges::none_of(ways, serves)) feature.lacks.push_back(std::move(ways));
    }
  }
  return features;
}

bool is_installed(const std::vector<Component>& components) {
  const auto probes =
      std::ranges::find(components, "probes", [](const auto& each) { return each.check->id; });
  return probes->answer.state == State::kFound;
}

}  // namespace strait::doctor
