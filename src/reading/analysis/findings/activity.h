// What a thread is doing, as far as findings tell that apart.
#pragma once

#include <algorithm>

#include "reading/trace/call.h"

namespace strait::analysis {

enum class Activity : uint8_t {
  kOwnCode,  // a named region included
  kSetUp,    // starts or ends a library, or loads code
  kMessage,  // sends, receives or completes
  kCollective,
  kAwaitGpu,
  kLaunch,
  kCopy,
  kAllocate,
  kDirectIo,
  kCompile,
  kOtherCall,
};

// Of a function whose calls go between ranks.
inline bool is_message(const trace::Function& function) {
  return function.is(format::Topic::kMessage) || function.is(format::Topic::kRequest) ||
         function.at.has(format::FieldKind::kTarget) || function.is(format::Operation::kFlush);
}

inline Activity activity_of(const trace::Function& function) {
  using format::Operation;
  if (function.is_region) return Activity::kOwnCode;
  if (function.is(format::kSetUp)) return Activity::kSetUp;
  if (function.is(Operation::kSynchronise)) return Activity::kAwaitGpu;
  if (function.is(Operation::kLaunch) || function.at.has(format::FieldKind::kBatch)) return Activity::kLaunch;
  if (function.is(Operation::kCopy)) return Activity::kCopy;
  if (function.is(Operation::kCompile)) return Activity::kCompile;
  if (function.is(Operation::kAllocate)) return Activity::kAllocate;
  if (function.is(format::Paradigm::kStorage) && !function.is(format::kEnqueued) &&
      (function.is(Operation::kRead) || function.is(Operation::kWrite))) {
    return Activity::kDirectIo;
  }
  if (!function.meaning.is_between_ranks() || function.is(format::Topic::kFile)) return Activity::kOtherCall;
  return is_message(function) ? Activity::kMessage : Activity::kCollective;
}

inline bool communicates(Activity activity) {
  return activity == Activity::kMessage || activity == Activity::kCollective;
}

// What the loop round a call may take. Any more between two calls is the program's own work.
inline constexpr int64_t kLoopNs = 100;

// Of `count` polls that took `inside_ns` in all, and went on for `span_ns`.
inline int64_t polling_ns(int64_t inside_ns, int64_t span_ns, uint64_t count) {
  return std::max(inside_ns,
                  std::min(span_ns, inside_ns + static_cast<int64_t>(count % (1ULL << 48U)) * kLoopNs));
}

}  // namespace strait::analysis
