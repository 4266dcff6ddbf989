#include "recording/probes/kernel_counters/library.h"

#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <ctime>

#include "recording/format/kernel_counters.h"
#include "recording/interpose/binder.h"
#include "recording/probes/cuda/find_cupti.h"

namespace strait::kernel_counters {

Functions api;

namespace {

namespace protocol = format::kernel_counters;

bool is_verbose = false;
long start_ms = 0;

long now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

// One write, so that the lines of several ranks do not interleave.
void say(const char* label, const char* format, va_list arguments) {
  std::array<char, 1024> line{};
  const int start = std::snprintf(line.data(), line.size(), "strait: %s", label);
  std::vsnprintf(line.data() + start, line.size() - start, format, arguments);
  const size_t length = std::strlen(line.data());
  std::replace_if(
      line.data(), line.data() + length, [](unsigned char byte) { return byte < ' '; }, '?');
  line[length] = '\n';
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), length + 1);
}

// CUPTI asks for its definitions of metrics by their bare name, which finds another version's, or none.
void load_metrics_beside(const void* cupti) {
  constexpr const char* kName = "libnvperf_host.so";
  std::array<char, PATH_MAX + 32> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", cuda::folder_of(cupti).data(), kName);
  if (dlopen(kName, RTLD_LAZY | RTLD_NOLOAD) == nullptr && dlopen(path.data(), RTLD_LAZY) == nullptr) {
    explain("%s", dlerror());
  }
}

const char* cure_for(Result result) {
  if (result == kNoPermission || result == kNoPermissionInGuest) {
    return " The driver keeps the GPU's counters for administrators (ERR_NVGPUCTRPERM). Run as root, in a "
           "container with --cap-add=SYS_ADMIN, or have the module nvidia loaded with "
           "NVreg_RestrictProfilingToAdminUsers=0.";
  }
  if (result == kHardwareBusy) {
    return " The counters serve one process at a time: another rank on this GPU, a profiler or DCGM "
           "(`dcgmi profile --pause`) has them.";
  }
  return result == Result::kHasSubscriber ? " Another profiler in this process holds CUPTI." : "";
}

}  // namespace

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void warn(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say("warning: ", format, arguments);
  va_end(arguments);
}

void explain(const char* format, ...) {
  if (!is_verbose) return;
  std::array<char, 32> label{};
  std::snprintf(label.data(), label.size(), "%6ld ms: ", now_ms() - start_ms);
  va_list arguments;
  va_start(arguments, format);
  say(label.data(), format, arguments);
  va_end(arguments);
}

bool succeeded(const char* function, Result result) {
  if (result == Result::kSuccess) return true;
  const char* text = nullptr;
  api.cuptiGetResultString(result, &text);
  warn("%s failed with %s (%d).%s", function, text != nullptr ? text : "an unknown error",
       static_cast<int>(result), cure_for(result));
  return false;
}

bool load_libraries() {
  is_verbose = variable(protocol::kVerbose)[0] == '1';
  start_ms = now_ms();
  const char* named = variable(protocol::kCuptiLibrary);
  const void* cupti = cuda::find_cupti(named);
  const char* error = dlerror();
  if (cupti == nullptr && named[0] != '\0') {
    warn("STRAIT_CUPTI_LIBRARY cannot be used: %s.", error);
  } else if (cupti == nullptr) {
    warn("CUPTI was not found. Set CUDA_HOME to a CUDA toolkit, or STRAIT_CUPTI_LIBRARY to its libcupti.so.");
  }
  if (cupti == nullptr) return false;
  explain("CUPTI is %s/%s", cuda::folder_of(cupti).data(), interpose::library_name_at(cupti));
  load_metrics_beside(cupti);

  interpose::Binder binder{cupti};
  STRAIT_PROFILER_FUNCTIONS(STRAIT_REQUIRE)
  STRAIT_REQUIRE(cuptiGetResultString)
  STRAIT_REQUIRE(cuptiSubscribe)
  STRAIT_REQUIRE(cuptiEnableCallback)
  binder.library = interpose::find_in_loaded("libcuda.so", "cuCtxGetDevice");
  STRAIT_REQUIRE(cuCtxGetDevice)
  STRAIT_REQUIRE(cuCtxSynchronize)
  STRAIT_REQUIRE(cuDeviceGetName)
  STRAIT_REQUIRE(cuDeviceGetAttribute)
  STRAIT_REQUIRE(cuFuncGetName)
  STRAIT_REQUIRE(cuKernelGetName)
  STRAIT_REQUIRE(cuFuncGetAttribute)
  STRAIT_REQUIRE(cuKernelGetAttribute)
  STRAIT_REQUIRE(cuOccupancyMaxActiveBlocksPerMultiprocessor)
  if (binder.missing != nullptr) {
    warn("%s or the driver lacks %s. Collecting counters needs CUDA 12.6 or later.",
         interpose::library_name_at(cupti), binder.missing);
  }
  return binder.missing == nullptr;
}

}  // namespace strait::kernel_counters
