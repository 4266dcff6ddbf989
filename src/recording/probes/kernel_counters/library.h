// CUPTI and the driver as the process has them, and messages for the user.
#pragma once

#include "recording/probes/kernel_counters/abi.h"

namespace strait::kernel_counters {

struct Functions {
#define STRAIT_STEP(function, Parameters, Real) \
  Result (*function)(Parameters*);  // NOLINT(bugprone-macro-parentheses)
  STRAIT_PROFILER_FUNCTIONS(STRAIT_STEP)
#undef STRAIT_STEP
  Result (*cuptiGetResultString)(Result, const char**);
  Result (*cuptiSubscribe)(void** subscriber, Callback*, void* user);
  Result (*cuptiEnableCallback)(uint32_t enable, void* subscriber, Domain, uint32_t id);

  int (*cuCtxGetDevice)(int* device);
  int (*cuCtxSynchronize)();
  int (*cuDeviceGetName)(char* name, int bytes, int device);
  int (*cuDeviceGetAttribute)(int* value, DeviceAttribute, int device);
  int (*cuFuncGetName)(const char** name, void* function);
  int (*cuKernelGetName)(const char** name, void* kernel);
  int (*cuFuncGetAttribute)(int* value, FunctionAttribute, void* function);
  int (*cuKernelGetAttribute)(int* value, FunctionAttribute, void* kernel, int device);
  int (*cuOccupancyMaxActiveBlocksPerMultiprocessor)(int* blocks, void* function, int threads,
                                                     size_t shared_bytes);
};

extern Functions api;

// Says why if it cannot.
bool load_libraries();

// Empty if it is not set.
const char* variable(const char* name);

[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);
// Only with --verbose. Each line has its time, which shows what the step before it took.
[[gnu::format(printf, 1, 2)]] void explain(const char* format, ...);

// Says what went wrong, and the cure where one is known.
bool succeeded(const char* function, Result result);

// The step is announced first, so that a hang or a crash inside it has a name.
#define STRAIT_CALL(function, ...) (explain(#function), succeeded(#function, api.function(__VA_ARGS__)))

}  // namespace strait::kernel_counters
