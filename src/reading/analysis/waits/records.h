// What passes between the stages of a sweep. All of it is copied between workers as bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "reading/analysis/channel_table.h"

namespace strait::analysis::waits {

struct Spot {
  uint32_t function = 0;  // Function::index
  uint32_t site = 0;
  auto operator<=>(const Spot&) const = default;
};

// One rank's end of a message, or its part in a collective.
struct End {
  enum Flag : uint8_t {
    kAmbiguous = 1,    // it has a place in its channel, but which is not certain
    kUncharged = 2,    // it blocked in a run of polls, or in MPI_Finalize
    kSmall = 4,        // of a message
    kUnderWay = 8,     // a send whose completion follows in an End of its own
    kCompletion = 16,  // that End
    kEveryone = 32,    // a collective that nobody leaves before all have entered
    kRoot = 64,        // the rank that a broadcast or a scatter comes from
    kTwoGroups = 128,  // a collective on an intercommunicator
  };

  uint64_t communicator = 0;
  int32_t member = 0;
  // With kTwoGroups: the first rank of its own group. With kEveryone: the microseconds of its own work since
  // the last such collective on the communicator.
  int32_t peer = 0;
  int32_t tag = 0;  // of a collective: its sequence number
  // Tells apart the stretches of the program's own work that lead up to calls, so that the calls of one
  // exchange count as one delay.
  uint16_t stretch = 0;
  uint8_t flags = 0;
  bool lacked_core = false;  // with kEveryone: at some time since that collective
  Spot posted_by;
  Spot blocked_in;
  int64_t posted_ns = 0;
  int64_t start_ns = 0;  // of the call that blocked until it was done
  int64_t end_ns = 0;

  [[nodiscard]] bool is(Flag flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(End) == 64);

inline uint64_t channel_of(const End& end, int32_t other) {
  return mix(end.communicator,
             uint64_t{static_cast<uint32_t>(other)} << 32U | static_cast<uint32_t>(end.tag));
}

// A call that may have waited. Several of one call compete, and the last to be released wins.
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
  Spot spot;
  Spot cause_spot;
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

inline Wait wait_for(const End& waiter, const End& cause, Wait::Kind kind) {
  return {.start_ns = waiter.start_ns,
          .until_ns = std::min(cause.posted_ns, waiter.end_ns),
          .end_ns = waiter.end_ns,
          .spot = waiter.blocked_in,
          .cause_spot = cause.posted_by,
          .member = waiter.member,
          .cause = cause.member,
          .stretch = cause.stretch,
          .kind = kind,
          .charged = !waiter.is(End::kUncharged)};
}

inline void add_unknown_wait(const End& waiter, std::vector<Wait>& waits) {
  if (waiter.end_ns - waiter.start_ns < kShortestWaitNs) return;
  waits.push_back({.start_ns = waiter.start_ns,
                   .until_ns = waiter.end_ns,
                   .end_ns = waiter.end_ns,
                   .spot = waiter.blocked_in,
                   .member = waiter.member,
                   .charged = !waiter.is(End::kUncharged)});
}

// Something left one host and reached another: it cannot have arrived before it left.
struct Crossing {
  uint32_t from;
  uint32_t to;
  int64_t left_ns;
  int64_t arrived_ns;
  int64_t blocked_ns;  // how long the receiver was in its call
};

}  // namespace strait::analysis::waits
