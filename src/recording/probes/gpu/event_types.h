// The events that both vendors have. Their categories are those of rocprofiler-systems on both, so that one
// query serves every trace.
#pragma once

#include <array>

#include "recording/format/event_type.h"

namespace strait::gpu {

namespace field {
using format::Field;
using K = format::FieldKind;
inline constexpr Field kGpu{"gpu", K::kGpu};
inline constexpr Field kStream{"stream", K::kStream};
inline constexpr Field kCorrelation{"correlation", K::kCorrelation};
inline constexpr Field kThread{"launch_thread", K::kLaunchThread};
inline constexpr Field kBatch{"batch", K::kBatch};
inline constexpr Field kGraph{"graph", K::kNumber};
inline constexpr Field kFrom{"from_gpu", K::kFromGpu};
inline constexpr Field kTo{"to_gpu", K::kToGpu};
inline constexpr Field kWritten{"bytes", K::kBytesWritten};
inline constexpr Field kRead{"bytes", K::kBytesRead};

inline constexpr std::array kKernel{kGpu,
                                    kStream,
                                    kCorrelation,
                                    kThread,
                                    kBatch,
                                    kGraph,
                                    Field{"grid_x", K::kGridX},
                                    Field{"grid_y", K::kGridY},
                                    Field{"grid_z", K::kGridZ},
                                    Field{"block", K::kBlock},
                                    Field{"shared_bytes", K::kSharedBytes}};
inline constexpr std::array kUpload{kGpu,   kStream,  kCorrelation, kThread, kBatch,
                                    kGraph, kWritten, kTo,          kFrom};
inline constexpr std::array kDownload{kGpu,   kStream, kCorrelation, kThread, kBatch,
                                      kGraph, kRead,   kTo,          kFrom};
inline constexpr std::array kFill{kGpu, kStream, kCorrelation, kThread, kBatch, kGraph, kWritten, kTo};
inline constexpr std::array kApiCall{kCorrelation};
// Of every counter's event type.
inline constexpr std::array kSample{Field{"value", K::kSample}};
}  // namespace field

namespace event_type {
using format::kFirstGpuEventType;
using format::kRegionEventType;
using format::kSpanEventType;
using format::make_event_type;
using format::Operation;

inline constexpr format::Meaning kOnGpu{format::Paradigm::kGpu};
inline constexpr format::Meaning kRange{format::Paradigm::kProgram, Operation::kRange};

constexpr format::EventType transfer(uint16_t number, const char* name, std::span<const format::Field> fields,
                                     uint32_t traits = 0) {
  return make_event_type(kFirstGpuEventType + number, name, "memory_copy",
                         kOnGpu.with({Operation::kCopy, traits}), fields, kSpanEventType, "rocm_memory_copy");
}

inline constexpr auto kKernel =
    make_event_type(kFirstGpuEventType, "kernel", "kernel", kOnGpu.with(Operation::kKernel), field::kKernel,
                    kSpanEventType | format::kMangledEventType, "rocm_kernel_dispatch");
inline constexpr auto kHostToDevice = transfer(1, "MEMORY_COPY_HOST_TO_DEVICE", field::kUpload);
inline constexpr auto kDeviceToHost = transfer(2, "MEMORY_COPY_DEVICE_TO_HOST", field::kDownload);
inline constexpr auto kDeviceToDevice = transfer(3, "MEMORY_COPY_DEVICE_TO_DEVICE", field::kUpload);
inline constexpr auto kHostToHost = transfer(4, "MEMORY_COPY_HOST_TO_HOST", field::kUpload);
inline constexpr auto kFill = transfer(5, "MEMORY_SET", field::kFill);
inline constexpr auto kPageableToDevice =
    transfer(6, "MEMORY_COPY_HOST_TO_DEVICE", field::kUpload, format::kSynchronous);
inline constexpr auto kDeviceToPageable =
    transfer(7, "MEMORY_COPY_DEVICE_TO_HOST", field::kDownload, format::kSynchronous);

inline constexpr auto kCudaCall =
    make_event_type(kFirstGpuEventType + 8, "CUDA call", "cuda", kOnGpu.with(Operation::kOtherGpu),
                    field::kApiCall, 0, "rocm_hip_api");
inline constexpr auto kHipCall =
    make_event_type(kFirstGpuEventType + 9, "HIP call", "hip",
                    kOnGpu.with({Operation::kOtherGpu, format::kAmd}), field::kApiCall, 0, "rocm_hip_api");

// By Vendor.
inline constexpr std::array kNestedRange{make_event_type(kFirstGpuEventType + 12, "range", "nvtx", kRange, {},
                                                         kRegionEventType, "rocm_marker_api"),
                                         make_event_type(kFirstGpuEventType + 13, "range", "roctx", kRange,
                                                         {}, kRegionEventType, "rocm_marker_api")};
inline constexpr std::array kFreeRange{make_event_type(kFirstGpuEventType + 14, "range", "nvtx", kRange, {},
                                                       kRegionEventType | kSpanEventType, "rocm_marker_api"),
                                       make_event_type(kFirstGpuEventType + 15, "range", "roctx", kRange, {},
                                                       kRegionEventType | kSpanEventType, "rocm_marker_api")};
}  // namespace event_type

}  // namespace strait::gpu
