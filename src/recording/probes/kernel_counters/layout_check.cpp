#if __has_include(<cupti_range_profiler.h>) && __has_include(<cuda.h>) && __has_include(<builtin_types.h>)
#include <cupti.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <type_traits>

#include "recording/probes/kernel_counters/abi.h"

namespace strait::kernel_counters {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression)
#define STRAIT_TAKES(function, Ours, Real)                                                \
  static_assert(std::is_same_v<decltype(function), CUptiResult(CUpti_##Real##_Params*)>); \
  static_assert(sizeof(Ours) <= sizeof(CUpti_##Real##_Params) &&                          \
                Ours{}.size <= CUpti_##Real##_Params_STRUCT_SIZE);
STRAIT_PROFILER_FUNCTIONS(STRAIT_TAKES)

#define STRAIT_HAS_IDS(call, id, twin_id, role) \
  static_assert(CUPTI_DRIVER_TRACE_CBID_##call == id && CUPTI_DRIVER_TRACE_CBID_##call##_ptsz == twin_id);
STRAIT_FOLLOWED_CALLS(STRAIT_HAS_IDS)

#define STRAIT_FIELD(Ours, ours, Real, real) \
  static_assert(offsetof(Ours, ours) == offsetof(Real, real) && sizeof(Ours::ours) == sizeof(Real::real))
#define STRAIT_SAME(Ours, ours, Real, real) STRAIT_FIELD(Ours, ours, CUpti_##Real##_Params, real)

STRAIT_SAME(Initialize, size, Profiler_Initialize, structSize);
STRAIT_SAME(Initialize, reserved, Profiler_Initialize, pPriv);
STRAIT_SAME(ChipName, device, Device_GetChipName, deviceIndex);
STRAIT_SAME(ChipName, chip, Device_GetChipName, pChipName);
STRAIT_SAME(Image, owner, Profiler_GetCounterAvailability, ctx);
STRAIT_SAME(Image, bytes, Profiler_GetCounterAvailability, counterAvailabilityImageSize);
STRAIT_SAME(Image, image, Profiler_GetCounterAvailability, pCounterAvailabilityImage);
STRAIT_SAME(Image, owner, Profiler_Host_GetConfigImage, pHostObject);
STRAIT_SAME(Image, bytes, Profiler_Host_GetConfigImage, configImageSize);
STRAIT_SAME(Image, image, Profiler_Host_GetConfigImage, pConfigImage);
STRAIT_SAME(Image, owner, RangeProfiler_CounterDataImage_Initialize, pRangeProfilerObject);
STRAIT_SAME(Image, bytes, RangeProfiler_CounterDataImage_Initialize, counterDataSize);
STRAIT_SAME(Image, image, RangeProfiler_CounterDataImage_Initialize, pCounterData);
STRAIT_SAME(HostInitialize, type, Profiler_Host_Initialize, profilerType);
STRAIT_SAME(HostInitialize, chip, Profiler_Host_Initialize, pChipName);
STRAIT_SAME(HostInitialize, availability, Profiler_Host_Initialize, pCounterAvailabilityImage);
STRAIT_SAME(HostInitialize, host, Profiler_Host_Initialize, pHostObject);
STRAIT_SAME(MetricProperties, host, Profiler_Host_GetMetricProperties, pHostObject);
STRAIT_SAME(MetricProperties, name, Profiler_Host_GetMetricProperties, pMetricName);
STRAIT_SAME(MetricProperties, type, Profiler_Host_GetMetricProperties, metricType);
STRAIT_SAME(AddMetrics, host, Profiler_Host_ConfigAddMetrics, pHostObject);
STRAIT_SAME(AddMetrics, names, Profiler_Host_ConfigAddMetrics, ppMetricNames);
STRAIT_SAME(AddMetrics, count, Profiler_Host_ConfigAddMetrics, numMetrics);
STRAIT_SAME(ConfigSize, host, Profiler_Host_GetConfigImageSize, pHostObject);
STRAIT_SAME(ConfigSize, bytes, Profiler_Host_GetConfigImageSize, configImageSize);
STRAIT_SAME(PassCount, bytes, Profiler_Host_GetNumOfPasses, configImageSize);
STRAIT_SAME(PassCount, config, Profiler_Host_GetNumOfPasses, pConfigImage);
STRAIT_SAME(PassCount, passes, Profiler_Host_GetNumOfPasses, numOfPasses);
STRAIT_SAME(Evaluate, host, Profiler_Host_EvaluateToGpuValues, pHostObject);
STRAIT_SAME(Evaluate, data, Profiler_Host_EvaluateToGpuValues, pCounterDataImage);
STRAIT_SAME(Evaluate, bytes, Profiler_Host_EvaluateToGpuValues, counterDataImageSize);
STRAIT_SAME(Evaluate, range, Profiler_Host_EvaluateToGpuValues, rangeIndex);
STRAIT_SAME(Evaluate, names, Profiler_Host_EvaluateToGpuValues, ppMetricNames);
STRAIT_SAME(Evaluate, count, Profiler_Host_EvaluateToGpuValues, numMetrics);
STRAIT_SAME(Evaluate, values, Profiler_Host_EvaluateToGpuValues, pMetricValues);
STRAIT_SAME(Enable, context, RangeProfiler_Enable, ctx);
STRAIT_SAME(Enable, profiler, RangeProfiler_Enable, pRangeProfilerObject);
STRAIT_SAME(Step, profiler, RangeProfiler_Start, pRangeProfilerObject);
STRAIT_SAME(Step, profiler, RangeProfiler_PopRange, pRangeProfilerObject);
STRAIT_SAME(Step, profiler, RangeProfiler_Disable, pRangeProfilerObject);
STRAIT_SAME(DataSize, profiler, RangeProfiler_GetCounterDataSize, pRangeProfilerObject);
STRAIT_SAME(DataSize, names, RangeProfiler_GetCounterDataSize, pMetricNames);
STRAIT_SAME(DataSize, count, RangeProfiler_GetCounterDataSize, numMetrics);
STRAIT_SAME(DataSize, most_ranges, RangeProfiler_GetCounterDataSize, maxNumOfRanges);
STRAIT_SAME(DataSize, most_nodes, RangeProfiler_GetCounterDataSize, maxNumRangeTreeNodes);
STRAIT_SAME(DataSize, bytes, RangeProfiler_GetCounterDataSize, counterDataSize);
STRAIT_SAME(SetConfig, profiler, RangeProfiler_SetConfig, pRangeProfilerObject);
STRAIT_SAME(SetConfig, config_bytes, RangeProfiler_SetConfig, configSize);
STRAIT_SAME(SetConfig, config, RangeProfiler_SetConfig, pConfig);
STRAIT_SAME(SetConfig, data_bytes, RangeProfiler_SetConfig, counterDataImageSize);
STRAIT_SAME(SetConfig, data, RangeProfiler_SetConfig, pCounterDataImage);
STRAIT_SAME(SetConfig, range_mode, RangeProfiler_SetConfig, range);
STRAIT_SAME(SetConfig, replay_mode, RangeProfiler_SetConfig, replayMode);
STRAIT_SAME(SetConfig, most_ranges, RangeProfiler_SetConfig, maxRangesPerPass);
STRAIT_SAME(SetConfig, levels, RangeProfiler_SetConfig, numNestingLevels);
STRAIT_SAME(SetConfig, least_level, RangeProfiler_SetConfig, minNestingLevel);
STRAIT_SAME(SetConfig, pass, RangeProfiler_SetConfig, passIndex);
STRAIT_SAME(SetConfig, target_level, RangeProfiler_SetConfig, targetNestingLevel);
STRAIT_SAME(Push, profiler, RangeProfiler_PushRange, pRangeProfilerObject);
STRAIT_SAME(Push, name, RangeProfiler_PushRange, pRangeName);
STRAIT_SAME(Stop, profiler, RangeProfiler_Stop, pRangeProfilerObject);
STRAIT_SAME(Stop, all_submitted, RangeProfiler_Stop, isAllPassSubmitted);
STRAIT_SAME(Decode, profiler, RangeProfiler_DecodeData, pRangeProfilerObject);
STRAIT_SAME(Decode, dropped, RangeProfiler_DecodeData, numOfRangeDropped);
STRAIT_SAME(DataInfo, data, RangeProfiler_GetCounterDataInfo, pCounterDataImage);
STRAIT_SAME(DataInfo, bytes, RangeProfiler_GetCounterDataInfo, counterDataImageSize);
STRAIT_SAME(DataInfo, ranges, RangeProfiler_GetCounterDataInfo, numTotalRanges);
static_assert(HostInitialize{}.type == CUPTI_PROFILER_TYPE_RANGE_PROFILER);
static_assert(SetConfig{}.range_mode == CUPTI_AutoRange && SetConfig{}.replay_mode == CUPTI_KernelReplay);

template <class Real>
constexpr bool has_shape_at(size_t offset) {
  return offsetof(Real, gridDimX) == offset && offsetof(Real, blockDimX) == offset + offsetof(Shape, block) &&
         offsetof(Real, sharedMemBytes) == offset + offsetof(Shape, shared_bytes);
}
static_assert(has_shape_at<cuLaunchKernel_params>(offsetof(LaunchParameters, shape)));
static_assert(has_shape_at<cuLaunchCooperativeKernel_params>(offsetof(LaunchParameters, shape)));
static_assert(has_shape_at<CUlaunchConfig>(0));
STRAIT_FIELD(LaunchParameters, function, cuLaunchKernel_params, f);
STRAIT_FIELD(LaunchExParameters, shape, cuLaunchKernelEx_params, config);
STRAIT_FIELD(LaunchExParameters, function, cuLaunchKernelEx_params, f);
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

template <class Ours>
constexpr bool same(Ours ours, int real) {
  return static_cast<int>(ours) == real;
}
static_assert(same(kHardwareBusy, CUPTI_ERROR_HARDWARE_BUSY));
static_assert(same(kNoPermission, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES));
static_assert(same(kNoPermissionInGuest, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES));
static_assert(same(kCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
static_assert(same(kCaptureUnjoined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
static_assert(same(FunctionAttribute::kSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(same(FunctionAttribute::kRegisters, CU_FUNC_ATTRIBUTE_NUM_REGS));
static_assert(same(DeviceAttribute::kClockKhz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
static_assert(same(DeviceAttribute::kSms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(DeviceAttribute::kMemoryClockKhz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
static_assert(same(DeviceAttribute::kBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
static_assert(same(DeviceAttribute::kL2Bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
static_assert(same(DeviceAttribute::kThreadsOfSm, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
static_assert(same(DeviceAttribute::kMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(DeviceAttribute::kMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(same(DeviceAttribute::kReservedSharedBytes,
                   CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK));

}  // namespace
}  // namespace strait::kernel_counters
#endif
