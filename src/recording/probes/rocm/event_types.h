// The events that only AMD's stack has.
#pragma once

#include "recording/probes/gpu/event_types.h"

namespace strait::rocm::event_type {

using format::Field;
using format::FieldKind;
using format::kFirstRocmEventType;
using format::make_event_type;
using format::Operation;
using gpu::event_type::kOnGpu;
using gpu::field::kApiCall;

inline constexpr auto kHsaCall =
    make_event_type(kFirstRocmEventType, "HSA call", "hsa", kOnGpu.with({Operation::kOtherGpu, format::kAmd}),
                    kApiCall, 0, "rocm_hsa_api");
inline constexpr auto kRocDecodeCall = make_event_type(kFirstRocmEventType + 1, "rocDecode call", "rocdecode",
                                                       {}, kApiCall, 0, "rocm_rocdecode_api");
inline constexpr auto kRocJpegCall =
    make_event_type(kFirstRocmEventType + 2, "rocJPEG call", "rocjpeg", {}, kApiCall, 0, "rocm_rocjpeg_api");

// Nothing moves, so the size is a plain number.
inline constexpr std::array kMemoryFields{gpu::field::kGpu, Field{"size", FieldKind::kNumber},
                                          Field{"address", FieldKind::kAddress}};
inline constexpr auto kScratch = make_event_type(
    kFirstRocmEventType + 8, "SCRATCH_MEMORY", "scratch_memory", kOnGpu.with(Operation::kAllocate),
    std::span(kMemoryFields).first(2), format::kSpanEventType, "rocm_scratch_memory");
inline constexpr auto kAllocation = make_event_type(
    kFirstRocmEventType + 9, "MEMORY_ALLOCATION", "memory_allocation", kOnGpu.with(Operation::kAllocate),
    kMemoryFields, format::kSpanEventType, "rocm_memory_allocate");

}  // namespace strait::rocm::event_type
