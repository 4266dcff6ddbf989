#include "settings/presets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace strait::settings {
namespace {

struct Preset {
  std::string_view name;
  std::string_view assignments;  // a bare name is turned on
};

// The settings that Strait lacks are listed too, so that the user is told.
constexpr auto kPresets = std::to_array<Preset>({
    {"balanced", "TRACE PROFILE USE_SAMPLING SAMPLING_FREQ=50"},
    {"detailed", "TRACE PROFILE USE_SAMPLING USE_PROCESS_SAMPLING"},
    {"profile-only", "TRACE=OFF PROFILE FLAT_PROFILE USE_SAMPLING=OFF"},
    {"profile-mpi", "TRACE=OFF PROFILE FLAT_PROFILE USE_MPIP USE_ROCM=OFF USE_AMD_SMI=OFF"},
    {"trace-gpu", "TRACE PROFILE=OFF USE_SAMPLING=OFF"},
    {"trace-hpc", "TRACE PROFILE FLAT_PROFILE USE_MPIP USE_RCCLP USE_OMPT USE_KOKKOSP PAPI_EVENTS"},
    {"trace-openmp", "TRACE USE_OMPT"},
    {"trace-hw-counters", "ROCM_EVENTS"},
    {"workload-trace", "TRACE PROFILE USE_MPIP USE_RCCLP USE_ROCPD"},
    {"runtime-trace",
     "TRACE ROCM_DOMAINS=hip_runtime_api,marker_api,rccl_api,kernel_dispatch,memory_copy,scratch_memory"},
    {"sys-trace",
     "TRACE ROCM_DOMAINS=hip_api,hsa_api,marker_api,rccl_api,kernel_dispatch,memory_copy,scratch_memory"},
});

struct Runtime {
  std::string_view word;
  Key key;
};

constexpr auto kRuntimes = std::to_array<Runtime>(
    {{"mpi", Key::kUseMpi}, {"rccl", Key::kUseCcl}, {"shmem", Key::kUseShmem}, {"ucx", Key::kUseUcx}});

}  // namespace

bool apply_preset(std::string_view name, Settings& settings) {
  const auto* preset = std::ranges::find(kPresets, name, &Preset::name);
  if (preset == kPresets.end()) return false;
  for (const std::string& assignment : split(preset->assignments, " ")) {
    const std::vector<std::string> sides = split(assignment, "=");
    // The environment is read after the flags, and a later value of one source wins.
    settings.set_by_name(sides[0], sides.size() > 1 ? sides[1] : "ON", Source::kEnvironment, "--preset");
  }
  return true;
}

bool apply_domain_flag(const std::string& flag, const std::optional<std::string>& words, Settings& settings) {
  if (flag == "--rocm") {
    const std::optional<bool> is_on = words ? parse_bool(*words) : std::nullopt;
    settings.set(Key::kUseGpu, is_on.value_or(true) ? "true" : "false", Source::kFlag, flag);
    if (words && !is_on) settings.set(Key::kGpuDomains, *words, Source::kFlag, flag);
    return true;
  }
  if (flag != "--parallel") return false;
  for (const std::string& word : split_list(to_lower(words.value_or("mpi,rccl")))) {
    const auto* runtime = std::ranges::find(kRuntimes, word, &Runtime::word);
    if (runtime != kRuntimes.end()) {
      settings.set(runtime->key, "true", Source::kFlag, flag);
    } else {
      settings.note_unsupported(fmt::format("'{}' after {}", word, flag));
    }
  }
  return true;
}

}  // namespace strait::settings
