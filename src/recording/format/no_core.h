// The record of time in which a thread could have run and had no core. It is a span from one reading of the
// scheduler's figures to the next, in the log of that thread, before the record of the call that ends or
// after that of the call that starts at the second reading. Readings are frequent, so all of the span but its
// first moments lies between two records.
#pragma once

#include <array>

#include "recording/format/event_type.h"

namespace strait::format::no_core {

enum Position : uint8_t {
  kTimeNs,
  kCpus,             // on which the process's busy threads may run, such as "0-3,8"
  kCores,            // how many those are
  kThreads,          // the busy ones
  kQuotaMillicores,  // of its cgroup; 0 for none
  kHostCores,
  kPositions
};
using Values = std::array<int64_t, kPositions>;

inline constexpr std::array<Field, kPositions> kFields{{{"no_core_ns", FieldKind::kNoCoreNs},
                                                        {"cpus", FieldKind::kText},
                                                        {"cores", FieldKind::kNumber},
                                                        {"threads", FieldKind::kNumber},
                                                        {"quota_millicores", FieldKind::kNumber},
                                                        {"host_cores", FieldKind::kNumber}}};

inline constexpr EventType kEventType = make_event_type(
    kNoCoreEventType, "no core", "scheduler", {Paradigm::kHost}, kFields, kSpanEventType | kHiddenEventType);

}  // namespace strait::format::no_core
