// The events that only AMD's stack has.
#pragma once

#include "recording/probes/gpu/shapes.h"

namespace strait::rocm::shape {

using format::Field;
using format::FieldKind;
using format::kFirstRocmShape;
using format::make_shape;
using gpu::field::kApiCall;

inline constexpr auto kHsaCall = make_shape(kFirstRocmShape, "HSA call", "hsa", kApiCall, 0, "rocm_hsa_api");
inline constexpr auto kRocDecodeCall =
    make_shape(kFirstRocmShape + 1, "rocDecode call", "rocdecode", kApiCall, 0, "rocm_rocdecode_api");
inline constexpr auto kRocJpegCall =
    make_shape(kFirstRocmShape + 2, "rocJPEG call", "rocjpeg", kApiCall, 0, "rocm_rocjpeg_api");

// Nothing moves, so the size is a plain number.
inline constexpr std::array kMemoryFields{gpu::field::kGpu, Field{"size", FieldKind::kNumber},
                                          Field{"address", FieldKind::kAddress}};
inline constexpr auto kScratch =
    make_shape(kFirstRocmShape + 8, "SCRATCH_MEMORY", "scratch_memory", std::span(kMemoryFields).first(2),
               format::kSpanShape, "rocm_scratch_memory");
inline constexpr auto kAllocation = make_shape(kFirstRocmShape + 9, "MEMORY_ALLOCATION", "memory_allocation",
                                               kMemoryFields, format::kSpanShape, "rocm_memory_allocate");

}  // namespace strait::rocm::shape
