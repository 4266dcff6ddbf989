// The events of the sampling probe, and how the launcher configures it.
#pragma once

#include <array>

#include "recording/format/event_type.h"

namespace strait::format::sampling {

// Without its period, a kind of sample is not taken.
inline constexpr const char* kStackPeriodNs = "_STRAIT_STACK_PERIOD_NS";
inline constexpr const char* kRealTime = "_STRAIT_STACK_REAL_TIME";  // 1, or 0 for CPU time
// 1 if the user did not ask for samples. Only a process that takes part in the work then leaves any, most
// threads are seldom looked at, and what cannot be sampled gets no warning.
inline constexpr const char* kByDefault = "_STRAIT_STACK_BY_DEFAULT";
inline constexpr const char* kSlowsDown = "_STRAIT_STACK_SLOWS_DOWN";  // 1: the period is only the first
inline constexpr const char* kDelayNs = "_STRAIT_STACK_DELAY_NS";
inline constexpr const char* kDurationNs = "_STRAIT_STACK_DURATION_NS";  // 0: until the end
inline constexpr const char* kProcessPeriodNs = "_STRAIT_PROCESS_PERIOD_NS";

// Time that no sample saw has an innermost frame in a module of this name.
inline constexpr const char* kNotSampled = "[not sampled]";
// The kernel's id of the sampled thread that holds such time, and the time that is added to the samples of
// short threads. Its records are amounts, and neither samples nor stretches of time.
inline constexpr uint32_t kNoThread = 0;

// Its field of the kind kSample makes a reader that knows no stacks pass over it, as a counter without a
// name.
inline constexpr std::array kStackFields{
    Field{"time_ns", FieldKind::kSample}, Field{"cpu_ns", FieldKind::kCpuNs},
    Field{"stack", FieldKind::kStack}, Field{"thread", FieldKind::kSampledThread}};
inline constexpr std::array kCounterFields{Field{"value", FieldKind::kSample}};

inline constexpr auto kCpuTimeSample =
    make_event_type(kFirstSamplingEventType, "cputime", "sampling",
                    {Paradigm::kHost, Operation::kCpuTimeSample}, kStackFields, kSpanEventType);
inline constexpr auto kRealTimeSample =
    make_event_type(kFirstSamplingEventType + 1, "realtime", "sampling",
                    {Paradigm::kHost, Operation::kRealTimeSample}, kStackFields, kSpanEventType);
// Hidden, which keeps it out of the outputs that have samples only on request.
inline constexpr auto kDefaultSample =
    make_event_type(kRealTimeSample.id, "realtime", "sampling", {Paradigm::kHost, Operation::kRealTimeSample},
                    kStackFields, kSpanEventType | kHiddenEventType);
inline constexpr auto kProcessCounter =
    make_event_type(kFirstSamplingEventType + 2, "sample", "process", {Paradigm::kHost}, kCounterFields,
                    kSpanEventType, "process_sampling");

}  // namespace strait::format::sampling
