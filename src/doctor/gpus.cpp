// The checks of GPUs, of their vendors' libraries and of the compilers for them.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/rocm.h"
#include "base/text.h"
#include "compiling/library/builder/toolchain.h"
#include "doctor/checks.h"
#include "kernels/collect/amd_gpu.h"
#include "recording/probes/cuda/cupti_abi.h"
#include "recording/probes/cuda/find_cupti.h"
#include "recording/probes/rocm/sdk_abi.h"
#include "recording/probes/telemetry/amd_smi_abi.h"
#include "settings/settings.h"

namespace strait::doctor {
namespace {

Answer unusable(Answer answer, std::string why) {
  answer.state = State::kUnusable;
  answer.detail = std::move(why);
  return answer;
}

// "4 x NVIDIA H100, 1 x ..."
std::string tally(const std::vector<std::string>& names) {
  std::map<std::string, int> counts;
  for (const std::string& name : names) ++counts[name];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return join(parts, ", ");
}

// What follows the key in a file of lines such as "key: value"; empty if there is none.
std::string value_in(const fs::path& file, std::string_view key) {
  for (const std::string& line : split(read_file(file).value_or(""), "\n")) {
    const std::vector<std::string> words = split(line, ": \t");
    if (words.size() == 2 && words[0] == key) return words[1];
  }
  return "";
}

template <class... Arguments>
int call(const Loaded& library, const char* name, Arguments... arguments) {
  auto* function = library.find<int(Arguments...)>(name);
  if (function == nullptr) throw Error(fmt::format("{} lacks {}", library.answer.path, name));
  return function(arguments...);
}

Loaded load_driver() {
  unsetenv("CUDA_INJECTION64_PATH");
  return load_library("libcuda.so.1", {""}, "cuInit");
}

// The copy that the probes would load into a program that brings none.
Loaded load_cupti() {
  // Its version bounds the search.
  load_driver();
  settings::Settings settings(settings::Flavour::kStrait);
  settings.read_environment();
  settings.read_config_files();
  const std::string named = settings.text(settings::Key::kCuptiLibrary);
  const void* address = cuda::find_cupti(named.c_str());
  if (address != nullptr) {
    const fs::path file = file_of(address);
    return load_library(file.filename().string(), {file.parent_path()}, "cuptiGetVersion");
  }
  if (named.empty()) return {};
  const char* error = dlerror();
  throw Error(fmt::format("STRAIT_CUPTI_LIBRARY cannot be used: {}", error != nullptr ? error : named));
}

// A capability in a user namespace means nothing to the driver.
bool is_administrator() {
  constexpr unsigned kSysAdmin = 21;
  const uint64_t effective = std::strtoull(value_in("/proc/self/status", "CapEff").c_str(), nullptr, 16);
  const std::string users = read_file("/proc/self/uid_map").value_or("0 0 4294967295");
  return (effective >> kSysAdmin & 1U) != 0 && join(split(users, " \n"), " ") == "0 0 4294967295";
}

std::vector<std::string> rocm_folders() {
  std::vector<std::string> folders = rocm_paths("lib");
  folders.insert(folders.begin(), "");
  return folders;
}

Loaded load_from_rocm(const std::string& name, const char* symbol) {
  return load_library(join(rocm_library_names(name), " "), rocm_folders(), symbol);
}

Answer check_nvidia_gpu() {
  constexpr int kStubLibrary = 34;
  constexpr int kNoDevice = 100;
  Loaded driver = load_driver();
  if (driver.handle == nullptr) return driver.answer;
  int version = 0;
  call(driver, "cuDriverGetVersion", &version);
  driver.answer.version = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  const int status = call(driver, "cuInit", 0U);
  if (status == kStubLibrary) return unusable(driver.answer, "this is the toolkit's stub, not a driver");
  if (status != 0 && status != kNoDevice) {
    return unusable(driver.answer, fmt::format("cuInit failed with error {}", status));
  }
  int count = 0;
  if (status == 0) call(driver, "cuDeviceGetCount", &count);
  std::vector<std::string> names;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    std::array<char, 256> name{};
    call(driver, "cuDeviceGet", &device, ordinal);
    call(driver, "cuDeviceGetName", name.data(), int{name.size() - 1}, device);
    names.emplace_back(name.data());
  }
  if (names.empty()) driver.answer.state = State::kMissing;
  driver.answer.detail = names.empty() ? "the driver shows this process no GPU" : tally(names);
  return driver.answer;
}

Answer check_cupti() {
  const Loaded cupti = load_cupti();
  if (cupti.handle == nullptr) return cupti.answer;
  uint32_t version = 0;
  call(cupti, "cuptiGetVersion", &version);
  return version >= cuda::cupti::kOldestVersion ? cupti.answer
                                                : unusable(cupti.answer, "it is older than CUDA 11.8");
}

Answer check_range_profiler() {
  const Loaded cupti = load_cupti();
  if (cupti.handle != nullptr && cupti.find<void()>("cuptiRangeProfilerEnable") == nullptr) {
    return unusable(cupti.answer, "this CUPTI is older than CUDA 12.6");
  }
  return cupti.answer;
}

Answer check_nvidia_permission() {
  constexpr const char* kParameters = "/proc/driver/nvidia/params";
  const std::string admin_only = value_in(kParameters, "RmProfilingAdminOnly");
  if (admin_only.empty()) {
    return load_driver().handle == nullptr
               ? Answer{}
               : Answer{.state = State::kUnknown, .detail = std::string(kParameters) + " does not say"};
  }
  if (admin_only == "0") return {.state = State::kFound, .detail = "every user may"};
  if (is_administrator()) return {.state = State::kFound, .detail = "only administrators may, such as you"};
  return unusable({}, "only administrators may");
}

Answer check_nvml() {
  const Loaded nvml = load_library("libnvidia-ml.so.1", {""}, "nvmlInit_v2");
  const int status = nvml.handle != nullptr ? call(nvml, "nvmlInit_v2") : 0;
  return status == 0 ? nvml.answer
                     : unusable(nvml.answer, fmt::format("nvmlInit failed with error {}", status));
}

Answer check_amd_gpu() {
  std::vector<std::string> names;
  for (const fs::path& node : list_folder("/sys/class/kfd/kfd/topology/nodes")) {
    const int64_t target = parse_integer(value_in(node / "properties", "gfx_target_version")).value_or(0);
    if (target > 0) {
      names.push_back(fmt::format("gfx{}{:x}{:x}", target / 10000, target / 100 % 100, target % 100));
    }
  }
  return {.state = names.empty() ? State::kMissing : State::kFound, .detail = tally(names)};
}

Answer check_amd_permission() {
  constexpr const char* kDevice = "/dev/kfd";
  Answer answer{.state = State::kFound, .path = kDevice};
  if (access(kDevice, R_OK | W_OK) == 0) return answer;
  return errno == ENOENT ? Answer{} : unusable(answer, std::strerror(errno));
}

Answer check_amd_counters() {
  const auto gpu = counters::find_amd_gpu();
  return gpu ? Answer{.state = State::kFound, .detail = gpu->architecture} : Answer{};
}

Answer check_rocprofiler_sdk() {
  const Answer sdk = load_from_rocm("librocprofiler-sdk.so", "rocprofiler_set_api_table").answer;
  std::vector<std::string> parts = split(sdk.version, ".");
  parts.resize(2);
  const auto number = [&](size_t i) { return static_cast<uint32_t>(parse_integer(parts[i]).value_or(0)); };
  const bool is_other =
      !sdk.version.empty() && !rocm::sdk::is_supported(rocm::sdk::version_of(number(0), number(1), 0));
  return is_other ? unusable(sdk, "Strait needs version 0.6 or 1.x") : sdk;
}

Answer check_rocprofv3() {
  std::string path = find_program("rocprofv3");
  for (const std::string& other : rocm_paths("bin/rocprofv3")) {
    if (path.empty()) path = find_program(other);
  }
  return {.state = path.empty() ? State::kMissing : State::kFound, .path = path};
}

Answer check_amd_smi() {
  std::string names = "libamd_smi.so";
  for (int soname = telemetry::amd_smi::kNewestSoname; soname >= telemetry::amd_smi::kOldestSoname;
       --soname) {
    names += fmt::format(" libamd_smi.so.{}", soname);
  }
  const Loaded smi = load_library(names, rocm_folders(), "amdsmi_get_gpu_metrics_info");
  return smi.handle != nullptr ? smi.answer
                               : load_from_rocm("librocm_smi64.so", "rsmi_num_monitor_devices").answer;
}

Answer check_nvrtc() {
  try {
    const builder::Nvrtc nvrtc = builder::find_nvrtc();
    return {State::kFound, fmt::format("{}.{}", nvrtc.major, nvrtc.minor), nvrtc.path};
  } catch (const Error&) {
    // Only to tell a broken copy from none.
    return load_library("libnvrtc.so libnvrtc.so.13 libnvrtc.so.12", {""}, "nvrtcVersion").answer;
  }
}

Answer check_hiprtc() { return load_from_rocm("libhiprtc.so", "hiprtcVersion").answer; }

Answer check_clang() {
  try {
    const builder::Clang clang = builder::find_clang();
    const std::string_view label = "clang version ";
    const std::string number = clang.version.substr(clang.version.find(label) + label.size());
    return {State::kFound, number.substr(0, number.find(' ')), clang.path};
  } catch (const Error& error) {
    // Its first sentence is the cause, and the rest is the cure.
    const std::string message = error.what();
    return {.detail = message.substr(0, message.find(". "))};
  }
}

}  // namespace

std::vector<Check> gpu_checks() {
  return {
      {"nvidia_gpu", "NVIDIA GPU", check_nvidia_gpu,
       "Run this on a node with an NVIDIA GPU, inside an allocation that has it."},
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
      {"rocm_smi", "AMD SMI", check_amd_smi, "Install ROCm's amd-smi-lib, and set ROCM_PATH."},
      {"nvrtc", "NVRTC", check_nvrtc, "Set CUDA_HOME to a CUDA toolkit."},
      {"hiprtc", "hipRTC", check_hiprtc, "Set ROCM_PATH to an installation of HIP."},
      {"clang", "clang and lld", check_clang, "Install both (Debian: clang-22 lld-22), or set ROCM_PATH."},
  };
}

}  // namespace strait::doctor
