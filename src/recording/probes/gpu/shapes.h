// The events that both vendors have. Their categories are those of rocprofiler-systems on both, so that one
// query serves every trace.
#pragma once

#include <array>

#include "recording/format/shape.h"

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
// Of every counter's shape.
inline constexpr std::array kSample{Field{"value", K::kSample}};
}  // namespace field

namespace shape {
using format::kFirstGpuShape;
using format::kRegionShape;
using format::kSpanShape;
using format::make_shape;

constexpr format::Shape transfer(uint16_t number, const char* name, std::span<const format::Field> fields) {
  return make_shape(kFirstGpuShape + number, name, "memory_copy", fields, kSpanShape, "rocm_memory_copy");
}

inline constexpr auto kKernel = make_shape(kFirstGpuShape, "kernel", "kernel", field::kKernel,
                                           kSpanShape | format::kMangledShape, "rocm_kernel_dispatch");
inline constexpr auto kHostToDevice = transfer(1, "MEMORY_COPY_HOST_TO_DEVICE", field::kUpload);
inline constexpr auto kDeviceToHost = transfer(2, "MEMORY_COPY_DEVICE_TO_HOST", field::kDownload);
inline constexpr auto kDeviceToDevice = transfer(3, "MEMORY_COPY_DEVICE_TO_DEVICE", field::kUpload);
inline constexpr auto kHostToHost = transfer(4, "MEMORY_COPY_HOST_TO_HOST", field::kUpload);
inline constexpr auto kFill = transfer(5, "MEMORY_SET", field::kFill);

inline constexpr auto kCudaCall =
    make_shape(kFirstGpuShape + 8, "CUDA call", "cuda", field::kApiCall, 0, "rocm_hip_api");
inline constexpr auto kHipCall =
    make_shape(kFirstGpuShape + 9, "HIP call", "hip", field::kApiCall, 0, "rocm_hip_api");

// By Vendor.
inline constexpr std::array kNestedRange{
    make_shape(kFirstGpuShape + 12, "range", "nvtx", {}, kRegionShape, "rocm_marker_api"),
    make_shape(kFirstGpuShape + 13, "range", "roctx", {}, kRegionShape, "rocm_marker_api")};
inline constexpr std::array kFreeRange{
    make_shape(kFirstGpuShape + 14, "range", "nvtx", {}, kRegionShape | kSpanShape, "rocm_marker_api"),
    make_shape(kFirstGpuShape + 15, "range", "roctx", {}, kRegionShape | kSpanShape, "rocm_marker_api")};
}  // namespace shape

}  // namespace strait::gpu
