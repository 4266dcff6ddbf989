// A request for a kernel is a call, with a note that says what came of it.
#pragma once

#include "recording/format/event_type.h"

namespace strait::format::rtc {

inline constexpr const char* kLayer = "rtc";
inline constexpr Meaning kCompiles{Paradigm::kCompiler, Operation::kCompile};

inline constexpr std::array kCallFields{Field{"program", FieldKind::kText}};
// By compiler::Vendor, and then the C API.
inline constexpr std::array kCalls{
    make_event_type(kFirstRtcEventType, "nvrtcCompileProgram", kLayer, kCompiles, kCallFields),
    make_event_type(kFirstRtcEventType + 1, "hiprtcCompileProgram", kLayer, kCompiles, kCallFields),
    make_event_type(kFirstRtcEventType + 2, "strait_cache_get_or_compile", kLayer, kCompiles, {})};

// Equal requests have equal ids, in every process.
inline constexpr std::array kResultFields{Field{"result", FieldKind::kText, FieldRole::kOutcome},
                                          Field{"kernel_id", FieldKind::kAddress, FieldRole::kKernelId}};
inline constexpr EventType kResult =
    make_event_type(kFirstRtcEventType + 3, "kernel", kLayer, {Paradigm::kCompiler}, kResultFields);

inline constexpr const char* kCachedCompile = "cache miss";
inline constexpr const char* kUncachedCompile = "compiled";
// By cache::Outcome.
inline constexpr std::array kResults{"cache hit", kCachedCompile, "failed", kUncachedCompile};

}  // namespace strait::format::rtc
