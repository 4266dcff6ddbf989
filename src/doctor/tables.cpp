// What is checked, and what each feature needs. Scripts rely on the ids.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "doctor/checks.h"

namespace strait::doctor {
namespace {

constexpr std::string_view kGetMpi =
    "Load your site's MPI module, or install Open MPI or MPICH (Debian: openmpi-bin).";
constexpr std::string_view kGetNvidia =
    "Run this on a node with an NVIDIA GPU, inside an allocation that has it.";

constexpr auto kChecks = std::to_array<Check>({
    {"probes", "Strait's probes", check_probes,
     "Install Strait again, whole, on a filesystem that allows programs and at a path without a colon."},
    {"x86_64", "x86-64 processor", check_processor, "Other processors are not supported for this."},
    {"glibc", "glibc 2.35 or later", check_unwinding,
     "Run the program on a newer system or in a container, or trace its functions with `strait instrument`."},
    {"local_folder", "node-local folder", check_local_folder,
     "Set TMPDIR to a folder of yours on this node's disk or in its memory."},
    {"launcher", "MPI launcher", check_launcher, kGetMpi},
    {"open_mpi", "Open MPI", check_open_mpi, kGetMpi},
    {"mpich", "MPICH or its kin", check_mpich, kGetMpi},
    {"mpi_abi", "MPI-5 standard ABI", check_standard_mpi, kGetMpi},
    {"ucx", "UCX", check_ucx, "Load your site's UCX module, or install UCX (Debian: libucx0)."},
    {"openshmem", "OpenSHMEM", check_openshmem,
     "Use an Open MPI that was built with UCX, or Sandia OpenSHMEM."},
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
});

struct Needs {
  std::string_view id;
  std::string_view name;
  std::string_view components;  // spaces separate the needs, and | the ways to meet one; hardware comes first
};

constexpr auto kFeatures = std::to_array<Needs>({
    {"reports", "analysing existing recordings", ""},
    {"mpi", "tracing MPI", "probes open_mpi|mpich|mpi_abi"},
    {"ucx", "tracing UCX", "probes ucx"},
    {"openshmem", "tracing OpenSHMEM", "probes openshmem"},
    {"sampling", "sampling and function tracing", "probes x86_64"},
    {"call_stacks", "the callers of sampled functions", "probes x86_64 glibc"},
    {"cuda", "tracing CUDA", "probes nvidia_gpu cupti"},
    {"nvidia_telemetry", "NVIDIA's device counters", "probes nvidia_gpu nvml"},
    {"nvidia_kernel_profile", "kernel counters on NVIDIA",
     "probes nvidia_gpu range_profiler nvidia_permission"},
    {"hip", "tracing HIP", "probes amd_gpu amd_permission rocprofiler_sdk"},
    {"amd_telemetry", "AMD's device counters", "probes amd_gpu rocm_smi"},
    {"amd_kernel_profile", "kernel counters on AMD", "amd_gpu amd_counters amd_permission rocprofv3"},
    {"cache", "the kernel cache", "probes local_folder nvrtc|hiprtc"},
    {"nvidia_library", "kernel libraries for NVIDIA", "nvrtc"},
    {"amd_library", "kernel libraries for AMD", "clang"},
});

}  // namespace

std::span<const Check> all_checks() { return kChecks; }

std::vector<Feature> judge_features(const std::vector<Component>& components) {
  const auto serves = [](const Component* component) {
    return component->answer.state == State::kFound || component->answer.state == State::kUnknown;
  };
  std::vector<Feature> features;
  for (const Needs& needs : kFeatures) {
    Feature& feature = features.emplace_back(Feature{needs.id, needs.name, {}});
    for (std::string need : split(needs.components, " ")) {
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

}  // namespace strait::doctor
