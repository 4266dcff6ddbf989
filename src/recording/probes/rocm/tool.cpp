// Each ROCm runtime registers itself as it starts. If the process exports rocprofiler_configure, that loads
// the SDK, which calls the function in every library that has one. Other tools therefore run beside this one.
#include <dlfcn.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "recording/interpose/hooks.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/options.h"
#include "recording/probes/gpu_shmem/rocshmem.h"
#include "recording/probes/rocm/activity.h"
#include "recording/probes/rocm/agents.h"
#include "recording/probes/rocm/calls.h"
#include "recording/probes/rocm/library.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::rocm {
namespace {

constexpr const char* kSdkName = "librocprofiler-sdk.so";
constexpr const char* kSdkEntry = "rocprofiler_set_api_table";

std::atomic<bool> lacks_rocshmem = false;

// RCCL is traced without the SDK.
bool wants_sdk() {
  const gpu::Options& options = gpu::options();
  const bool has_domain =
      !options.domains.empty() && std::strcmp(options.domains.text.data(), "rccl_api") != 0;
  return has_domain || !options.device_metrics.empty();
}

int initialize(void* /*finalize_early*/, void* /*data*/) {
  constexpr const char* kLost = "HIP calls, kernels, copies and GPU metrics";
  const record::Undisturbed undisturbed;
  const gpu::OwnCalls own;
  if (!succeeded(api.create_context(&context), "create_context", kLost)) return 0;
  load_agents();
  trace_calls();
  trace_activity();
  // Most programs would miss nothing, so the message waits until rocSHMEM registers.
  lacks_rocshmem = gpu::options().domains.has("rocshmem_api") && !gpu_shmem::trace_rocshmem();
  if (succeeded(api.start_context(context), "start_context", kLost)) keep_collecting();
  return 0;
}

void finalize(void* /*data*/) {
  const record::Undisturbed undisturbed;
  if (!record::Locked::any_by_this_thread()) stop_collecting();
}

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

}  // namespace

extern "C" [[gnu::visibility("default")]] const sdk::Tool* rocprofiler_configure(uint32_t version,
                                                                                 const char* /*version_text*/,
                                                                                 uint32_t /*priority*/,
                                                                                 void* client) {
  static constexpr sdk::Tool kTool{sizeof(sdk::Tool), initialize, finalize, nullptr};
  const record::Undisturbed undisturbed;
  if (!wants_sdk() || !record::open_process_log()) return nullptr;
  if (!sdk::is_supported(version)) {
    record::give_notice(
        "rocprofiler-sdk",
        "rocprofiler-sdk is version %u.%u.%u, and Strait needs 0.6 or 1.x (from ROCm 6.4 on), so %s.",
        version / 10000, version / 100 % 100, version % 100, kNothingRecorded);
    return nullptr;
  }
  if (!bind_sdk(__builtin_return_address(0))) return nullptr;
  sdk_version = version;
  if (version < sdk::kVersion1) {
    static_cast<sdk::v0::ClientId*>(client)->name = "strait";
  } else {
    static_cast<sdk::ClientId*>(client)->name = "strait";
  }
  return &kTool;
}

// The real one aborts the process when it sees a tool and cannot load the SDK, which many installations lack.
STRAIT_HOOK(int, rocprofiler_register_library_api_table,
            (const char* runtime, void* import, uint32_t version, void** tables, uint64_t count, void* id)) {
  constexpr int kNoTools = 1;
  auto* real = STRAIT_REAL(rocprofiler_register_library_api_table);
  if (real == nullptr || !has_sdk(reinterpret_cast<const void*>(real))) return kNoTools;
  const int status = real(runtime, import, version, tables, count, id);
  if (runtime != nullptr && std::string_view(runtime) == "rocshmem" && lacks_rocshmem.exchange(false)) {
    record::give_notice("rocshmem",
                        "this rocprofiler-sdk cannot trace rocSHMEM, so its calls are not recorded. "
                        "That needs version 1.3.4 or later.");
  }
  return status;
}

}  // namespace strait::rocm
