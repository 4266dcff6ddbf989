// The first registration starts the SDK, and before version 1.3.2 no tool can join it afterwards. JAX's
// profiler joins by rocprofiler_force_configure, after the program's libraries have registered their kernels.
// So a registration that only Strait's presence would pass on, and that Strait does not need, is held back.
#include "recording/probes/rocm/registration.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "recording/interpose/binder.h"
#include "recording/interpose/hooks.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/options.h"
#include "recording/probes/rocm/library.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::rocm {
namespace {

constexpr const char* kSdkName = "librocprofiler-sdk.so";
constexpr const char* kSdkEntry = "rocprofiler_set_api_table";

using Register = int(const char* runtime, void* import, uint32_t version, void** tables, uint64_t count,
                     void* id);

// The tables are static in their runtime, but the list of them is not.
struct Registration {
  std::atomic<Register*> real;  // null until the rest is filled, and once it has been passed on
  const char* runtime;
  void* import;
  uint32_t version;
  std::array<void*, 4> tables;
  uint64_t count;
};

constinit std::array<Registration, 16> held{};
std::atomic<size_t> held_count = 0;
std::atomic<bool> lacks_rocshmem = false;

bool open_sdk(const char* path) {
  void* library = path != nullptr && path[0] != '\0' ? dlopen(path, RTLD_LAZY | RTLD_GLOBAL) : nullptr;
  return library != nullptr && dlsym(library, kSdkEntry) != nullptr;
}

// Makes the SDK's symbols global, where the registering library looks first.
bool load_sdk(const void* registering_library) {
  Dl_info info;
  const void* loaded = interpose::find_in_loaded(kSdkName, kSdkEntry);
  if (loaded != nullptr && dladdr(loaded, &info) != 0) return open_sdk(info.dli_fname);
  if (dlsym(RTLD_DEFAULT, kSdkEntry) != nullptr || open_sdk(std::getenv("ROCPROFILER_REGISTER_LIBRARY"))) {
    return true;
  }
  const char* slash = dladdr(registering_library, &info) != 0 ? std::strrchr(info.dli_fname, '/') : nullptr;
  const int folder_length = slash != nullptr ? static_cast<int>(slash + 1 - info.dli_fname) : 0;
  for (const int length : {folder_length, 0}) {
    for (const char* version : {"", ".1", ".0"}) {
      std::array<char, PATH_MAX + 32> path{};
      std::snprintf(path.data(), path.size(), "%.*s%s%s", length, slash != nullptr ? info.dli_fname : "",
                    kSdkName, version);
      if (open_sdk(path.data())) return true;
    }
  }
  return false;
}

bool has_sdk(const void* registering_library) {
  static std::atomic<bool> told = false;
  const record::Undisturbed undisturbed;
  const bool found = load_sdk(registering_library);
  dlerror();
  if (!found && wants_sdk() && !told.exchange(true)) {
    record::give_notice("rocprofiler-sdk",
                        "%s cannot be loaded, so %s. Install rocprofiler-sdk, or add its folder to "
                        "LD_LIBRARY_PATH.",
                        kSdkName, kNothingRecorded);
  }
  return found;
}

// 0 if the SDK does not say.
uint32_t loaded_version() {
  const record::Undisturbed undisturbed;
  sdk::Status (*get_version)(uint32_t * major, uint32_t * minor, uint32_t * patch) = nullptr;
  interpose::Binder{interpose::find_real_function(kSdkEntry)}.bind(get_version, "rocprofiler_get_version");
  std::array<uint32_t, 3> parts{};
  if (get_version != nullptr) get_version(parts.data(), &parts[1], &parts[2]);
  return sdk::version_of(parts[0], parts[1], parts[2]);
}

// Whether the SDK would start without Strait.
bool has_other_tool() {
  const record::Undisturbed undisturbed;
  for (const char* name :
       {"ROCP_TOOL_LIBRARIES", "ROCPROFILER_REGISTER_LIBRARY", "ROCPROFILER_REGISTER_FORCE_LOAD"}) {
    if (std::getenv(name) != nullptr) return true;
  }
  constexpr const char* kEntry = "rocprofiler_configure";
  const char* first = interpose::library_name_at(dlsym(RTLD_DEFAULT, kEntry));
  return std::strcmp(first, interpose::library_name_at(&held)) != 0 ||
         interpose::foresee_real_function(kEntry) != nullptr;
}

bool is_needed(std::string_view runtime) {
  return runtime == "hip_compiler" ? gpu::options().domains.has("hip_compiler_api") : wants_sdk();
}

bool hold_back(Register* real, const char* runtime, void* import, uint32_t version, std::span<void*> tables) {
  if (is_needed(runtime) || loaded_version() >= sdk::kOpenVersion || has_other_tool()) return false;
  const size_t index = held_count++;
  if (index >= held.size() || tables.size() > held[index].tables.size()) return false;
  Registration& registration = held[index];
  registration.runtime = runtime;
  registration.import = import;
  registration.version = version;
  std::copy(tables.begin(), tables.end(), registration.tables.begin());
  registration.count = tables.size();
  interpose::pin_library_at(runtime);
  registration.real = real;
  return true;
}

void pass_on_held() {
  for (Registration& registration : held) {
    uint64_t id = 0;
    if (Register* real = registration.real.exchange(nullptr)) {
      real(registration.runtime, registration.import, registration.version, registration.tables.data(),
           registration.count, &id);
    }
  }
}

}  // namespace

bool wants_sdk() {
  const gpu::Options& options = gpu::options();
  const bool has_domain =
      !options.domains.empty() && std::strcmp(options.domains.text.data(), "rccl_api") != 0;
  return has_domain || !options.device_metrics.empty();
}

void note_lack_of_rocshmem() { lacks_rocshmem = true; }

// The real one aborts the process when it sees a tool and cannot load the SDK, which many installations lack.
STRAIT_HOOK(int, rocprofiler_register_library_api_table,
            (const char* runtime, void* import, uint32_t version, void** tables, uint64_t count, void* id)) {
  constexpr int kNoTools = 1;
  auto* real = STRAIT_REAL(rocprofiler_register_library_api_table);
  if (real == nullptr || runtime == nullptr || !has_sdk(reinterpret_cast<const void*>(real)) ||
      hold_back(real, runtime, import, version, {tables, count})) {
    return kNoTools;
  }
  const int status = real(runtime, import, version, tables, count, id);
  if (std::string_view(runtime) == "rocshmem" && lacks_rocshmem.exchange(false)) {
    record::give_notice("rocshmem",
                        "this rocprofiler-sdk cannot trace rocSHMEM, so its calls are not recorded. "
                        "That needs version 1.3.4 or later.");
  }
  return status;
}

STRAIT_HOOK(sdk::Status, rocprofiler_force_configure, (void* configure)) {
  auto* real = STRAIT_REAL(rocprofiler_force_configure);
  const sdk::Status status = real != nullptr ? real(configure) : sdk::kError;
  if (status == 0 && loaded_version() >= sdk::kLateStartVersion) pass_on_held();
  if (status == sdk::kLocked && sdk_version != 0 && !has_other_tool()) {
    const record::Undisturbed undisturbed;
    record::give_notice(
        "rocprofiler-sdk-locked",
        "the program's own profiler cannot start, as this rocprofiler-sdk admits no tool once "
        "Strait traces HIP. Start it before the first HIP call, use version 1.3.2 or later, or "
        "set STRAIT_USE_ROCM=OFF and STRAIT_USE_AMD_SMI=OFF.");
  }
  return status;
}

}  // namespace strait::rocm
