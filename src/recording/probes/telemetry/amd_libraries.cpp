// AMD SMI replaced ROCm SMI. Each holds a copy of the same code, which clashes with a second one, so a
// library that the program has loaded comes first.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/telemetry/amd_smi_abi.h"
#include "recording/probes/telemetry/monitor.h"

namespace strait::telemetry {
namespace {

struct Candidate {
  const Monitor* monitor;
  const char* file;
  int oldest_soname;
  int newest_soname;
  const char* function;  // not rsmi_init, which AMD SMI exports even when it hides the rest of ROCm SMI
};

constexpr std::array<Candidate, 2> kCandidates{{
    {&kAmdSmi, "libamd_smi.so", amd_smi::kOldestSoname, amd_smi::kNewestSoname,
     "amdsmi_get_gpu_metrics_info"},
    {&kRocmSmi, "librocm_smi64.so", 1, 9, "rsmi_num_monitor_devices"},
}};

// An address inside the library, or null.
void* search_installations(const Candidate& candidate) {
  for (const char* root : std::initializer_list<const char*>{"", std::getenv("ROCM_PATH"), "/opt/rocm"}) {
    // The name without a version comes last.
    for (int soname = candidate.newest_soname; root != nullptr && soname >= candidate.oldest_soname - 1;
         --soname) {
      std::array<char, PATH_MAX> path{};
      std::snprintf(path.data(), path.size(), soname >= candidate.oldest_soname ? "%s%s%s.%d" : "%s%s%s",
                    root, root[0] != '\0' ? "/lib/" : "", candidate.file, soname);
      if (void* library = dlopen(path.data(), RTLD_LAZY)) return dlsym(library, candidate.function);
    }
  }
  return nullptr;
}

}  // namespace

Library find_amd_library(Failure& failure) {
  for (const Candidate& candidate : kCandidates) {
    if (const void* loaded = interpose::find_in_loaded("", candidate.function)) {
      return {candidate.monitor, loaded};
    }
  }
  // Without the driver, the library would complain on the program's standard error.
  if (access("/sys/module/amdgpu", F_OK) != 0) {
    fail(failure, "needs the amdgpu driver, which is not loaded");
    return {&kAmdSmi, nullptr};
  }
  for (const Candidate& candidate : kCandidates) {
    if (const void* installed = search_installations(candidate)) return {candidate.monitor, installed};
  }
  fail(failure, "was not found (ROCM_PATH/lib should have libamd_smi.so or librocm_smi64.so)");
  return {&kAmdSmi, nullptr};
}

}  // namespace strait::telemetry
