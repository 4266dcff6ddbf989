// The parts of CUPTI's range profiler and of the driver that the collector uses. Each struct of parameters
// starts with its size in CUDA 12.6, which later versions go on accepting.
#pragma once

#include "recording/probes/cuda/cupti_abi.h"

namespace strait::kernel_counters {

using cuda::cupti::Callback;
using cuda::cupti::CallbackData;
using cuda::cupti::Domain;
using cuda::cupti::Result;

inline constexpr Result kHardwareBusy{26};
inline constexpr Result kNoPermission{35};
inline constexpr Result kNoPermissionInGuest{40};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_ENDS_WITH(Parameters, last)                             \
  size_t size = offsetof(Parameters, last) + sizeof(Parameters::last); \
  void* reserved = nullptr
// NOLINTEND(bugprone-macro-parentheses)

struct Initialize {
  STRAIT_ENDS_WITH(Initialize, reserved);
};

struct ChipName {
  STRAIT_ENDS_WITH(ChipName, chip);
  size_t device;
  const char* chip;
};

// The counter availability of a context, and the configuration of a host object.
struct Image {
  STRAIT_ENDS_WITH(Image, image);
  void* owner;
  size_t bytes;
  void* image;
};

struct HostInitialize {
  STRAIT_ENDS_WITH(HostInitialize, host);
  int32_t type = 0;  // the range profiler
  const char* chip;
  const void* availability;
  void* host;
};

struct MetricProperties {
  STRAIT_ENDS_WITH(MetricProperties, type);
  void* host;
  const char* name;
  const char* texts[3];
  int32_t type;
};

struct AddMetrics {
  STRAIT_ENDS_WITH(AddMetrics, count);
  void* host;
  const char** names;
  size_t count;
};

struct ConfigSize {
  STRAIT_ENDS_WITH(ConfigSize, bytes);
  void* host;
  size_t bytes;
};

struct PassCount {
  STRAIT_ENDS_WITH(PassCount, passes);
  size_t bytes;
  void* config;
  size_t passes;
};

struct Evaluate {
  STRAIT_ENDS_WITH(Evaluate, values);
  void* host;
  const void* data;
  size_t bytes;
  size_t range;
  const char** names;
  size_t count;
  double* values;
};

struct Enable {
  STRAIT_ENDS_WITH(Enable, profiler);
  void* context;
  void* profiler;
};

struct Step {
  STRAIT_ENDS_WITH(Step, profiler);
  void* profiler;
};

struct DataSize {
  STRAIT_ENDS_WITH(DataSize, bytes);
  void* profiler;
  const char** names;
  size_t count;
  size_t most_ranges;
  uint32_t most_nodes;
  size_t bytes;
};

struct SetConfig {
  STRAIT_ENDS_WITH(SetConfig, target_level);
  void* profiler;
  size_t config_bytes;
  const void* config;
  size_t data_bytes;
  void* data;
  int32_t range_mode = 1;   // a range for each kernel
  int32_t replay_mode = 2;  // CUPTI replays the kernel
  size_t most_ranges;
  uint16_t levels = 1;
  uint16_t least_level = 1;
  size_t pass = 0;
  uint16_t target_level = 0;
};

struct Push {
  STRAIT_ENDS_WITH(Push, name);
  void* profiler;
  const char* name;
};

struct Stop {
  STRAIT_ENDS_WITH(Stop, all_submitted);
  void* profiler;
  size_t pass;
  size_t target_level;
  uint8_t all_submitted;
};

struct Decode {
  STRAIT_ENDS_WITH(Decode, dropped);
  void* profiler;
  size_t dropped;
};

struct DataInfo {
  STRAIT_ENDS_WITH(DataInfo, ranges);
  const void* data;
  size_t bytes;
  size_t ranges;
};

#undef STRAIT_ENDS_WITH

// Each function with its parameters, and the name of those in CUPTI's headers.
#define STRAIT_PROFILER_FUNCTIONS(X)                                                                \
  X(cuptiProfilerInitialize, Initialize, Profiler_Initialize)                                       \
  X(cuptiDeviceGetChipName, ChipName, Device_GetChipName)                                           \
  X(cuptiProfilerGetCounterAvailability, Image, Profiler_GetCounterAvailability)                    \
  X(cuptiProfilerHostInitialize, HostInitialize, Profiler_Host_Initialize)                          \
  X(cuptiProfilerHostGetMetricProperties, MetricProperties, Profiler_Host_GetMetricProperties)      \
  X(cuptiProfilerHostConfigAddMetrics, AddMetrics, Profiler_Host_ConfigAddMetrics)                  \
  X(cuptiProfilerHostGetConfigImageSize, ConfigSize, Profiler_Host_GetConfigImageSize)              \
  X(cuptiProfilerHostGetConfigImage, Image, Profiler_Host_GetConfigImage)                           \
  X(cuptiProfilerHostGetNumOfPasses, PassCount, Profiler_Host_GetNumOfPasses)                       \
  X(cuptiProfilerHostEvaluateToGpuValues, Evaluate, Profiler_Host_EvaluateToGpuValues)              \
  X(cuptiRangeProfilerEnable, Enable, RangeProfiler_Enable)                                         \
  X(cuptiRangeProfilerGetCounterDataSize, DataSize, RangeProfiler_GetCounterDataSize)               \
  X(cuptiRangeProfilerCounterDataImageInitialize, Image, RangeProfiler_CounterDataImage_Initialize) \
  X(cuptiRangeProfilerSetConfig, SetConfig, RangeProfiler_SetConfig)                                \
  X(cuptiRangeProfilerStart, Step, RangeProfiler_Start)                                             \
  X(cuptiRangeProfilerPushRange, Push, RangeProfiler_PushRange)                                     \
  X(cuptiRangeProfilerPopRange, Step, RangeProfiler_PopRange)                                       \
  X(cuptiRangeProfilerStop, Stop, RangeProfiler_Stop)                                               \
  X(cuptiRangeProfilerDecodeData, Decode, RangeProfiler_DecodeData)                                 \
  X(cuptiRangeProfilerGetCounterDataInfo, DataInfo, RangeProfiler_GetCounterDataInfo)               \
  X(cuptiRangeProfilerDisable, Step, RangeProfiler_Disable)

// The driver's calls that are followed, with CUPTI's ids for each and for its twin with the suffix _ptsz.
#define STRAIT_FOLLOWED_CALLS(X)                          \
  X(cuLaunchKernel, 307, 442, kLaunch)                    \
  X(cuLaunchCooperativeKernel, 477, 478, kLaunch)         \
  X(cuLaunchKernelEx, 652, 653, kLaunchEx)                \
  X(cuGraphLaunch, 514, 515, kGraph)                      \
  X(cuStreamBeginCapture, 495, 496, kBeginCapture)        \
  X(cuStreamBeginCapture_v2, 539, 540, kBeginCapture)     \
  X(cuStreamBeginCaptureToGraph, 720, 721, kBeginCapture) \
  X(cuStreamEndCapture, 497, 498, kEndCapture)

// It follows the function in the parameters of cuLaunchKernel, and starts the configuration of
// cuLaunchKernelEx.
struct Shape {
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t shared_bytes;

  [[nodiscard]] double blocks() const { return 1.0 * grid[0] * grid[1] * grid[2]; }
  [[nodiscard]] uint32_t block_threads() const { return block[0] * block[1] * block[2]; }
};

struct LaunchParameters {
  void* function;
  Shape shape;
};

struct LaunchExParameters {
  const Shape* shape;
  void* function;
};

enum class DeviceAttribute : int32_t {
  kClockKhz = 13,
  kSms = 16,
  kMemoryClockKhz = 36,
  kBusBits = 37,
  kL2Bytes = 38,
  kThreadsOfSm = 39,
  kMajor = 75,
  kMinor = 76,
  kReservedSharedBytes = 111
};

enum class FunctionAttribute : int32_t { kSharedBytes = 1, kRegisters = 4 };

// The results with which cuStreamEndCapture has ended a capture all the same.
inline constexpr int kCaptureInvalidated = 901;
inline constexpr int kCaptureUnjoined = 904;

}  // namespace strait::kernel_counters
