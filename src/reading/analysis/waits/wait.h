#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "reading/analysis/endpoints/endpoint.h"

namespace strait::analysis::waits {

using endpoints::CallSite;
using endpoints::Endpoint;

// A call that may have waited. Several of one call compete, and the last to be released wins. It is copied
// between workers as bytes.
struct Wait {
  // kStall: the call went on after `until_ns`, which is as long as its bytes explain.
  // kNoCore: of the time until `end_ns`, the member had no core for as long as from `start_ns` to `until_ns`.
  // kLessWork: with a core for each rank, the call would have waited until `until_ns` for the cause.
  enum class Kind : uint8_t {
    kLateSender,
    kCollective,
    kLateReceiver,
    kUnknown,
    kStart,
    kStall,
    kNoCore,
    kLessWork
  };

  int64_t start_ns = 0;
  int64_t until_ns = 0;  // when the cause arrived
  int64_t end_ns = 0;
  // When the cause and the waiter last dealt with each other, as far as the matching knows.
  int64_t cause_since_ns = 0;
  int64_t since_ns = 0;
  CallSite call;
  CallSite cause_call;
  int32_t member = 0;
  int32_t cause = -1;
  uint16_t stretch = 0;  // the cause's
  Kind kind = Kind::kUnknown;
  bool charged = true;  // false: it is passed on, but is the cost of no finding about a late rank
  bool with_everyone = false;
};

// Anything shorter is the cost of the call itself.
inline constexpr int64_t kShortestWaitNs = 1000;

// Where something that was not recorded may have kept a call, it waited for an arrival only if it returned
// soon after.
inline bool ends_soon_after(int64_t start_ns, int64_t until_ns, int64_t end_ns) {
  return end_ns - until_ns <= (until_ns - start_ns) / 4;
}

inline Wait wait_for(const Endpoint& waiter, const Endpoint& cause, Wait::Kind kind) {
  return {.start_ns = waiter.start_ns,
          .until_ns = std::min(cause.posted_ns, waiter.end_ns),
          .end_ns = waiter.end_ns,
          .call = waiter.blocked_in,
          .cause_call = cause.posted_by,
          .member = waiter.member,
          .cause = cause.member,
          .stretch = cause.stretch,
          .kind = kind,
          .charged = !waiter.is(Endpoint::kUncharged)};
}

inline void add_unknown_wait(const Endpoint& waiter, std::vector<Wait>& waits) {
  if (waiter.end_ns - waiter.start_ns < kShortestWaitNs) return;
  waits.push_back({.start_ns = waiter.start_ns,
                   .until_ns = waiter.end_ns,
                   .end_ns = waiter.end_ns,
                   .call = waiter.blocked_in,
                   .member = waiter.member,
                   .charged = !waiter.is(Endpoint::kUncharged)});
}

}  // namespace strait::analysis::waits
