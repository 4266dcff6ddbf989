#pragma once

#include <cstdint>

#include "reading/analysis/channel_table.h"
#include "reading/trace/call.h"

namespace strait::analysis::endpoints {

struct CallSite {
  uint32_t function = 0;  // Function::index
  uint32_t site = 0;
  auto operator<=>(const CallSite&) const = default;
};

// One rank's end of a message, or its part in a collective. It fills one cache line, and is copied between
// workers as bytes. Whoever reads a stream gives it `member`, `stretch`, kUncharged and kLackedCore.
struct Endpoint {
  enum Flag : uint16_t {
    kInDoubt = 1,           // a cancelled send or an unfinished wildcard leaves its place in the channel open
    kAfterOpenReceive = 2,  // a receive that never ended has an earlier place in its channel
    kRaced = 4,             // another thread posted on its channel at the same time
    kSmall = 8,             // of a message
    kUnderWay = 16,         // a send whose completion follows in an Endpoint of its own
    kCompletion = 32,       // that Endpoint
    kEveryone = 64,         // a collective that nobody leaves before all have entered
    kRoot = 128,            // the rank that a broadcast or a scatter comes from
    kTwoGroups = 256,       // a collective on an intercommunicator
    kUncharged = 512,       // it blocked in a run of polls, or while the job ended
    kLackedCore = 1024,     // with kEveryone: at some time since the last such collective
    kOnGpu = 2048,          // its times are those of kernels
    kSends = 4096,          // these two with kOnGpu: a message, which is matched like a collective of two
    kReceives = 8192,
    kPartial = 16384,  // with kOnGpu: not all members of its communicator are recorded
    kAmbiguous = kInDoubt | kAfterOpenReceive | kRaced,  // its turn in the stream may not be its place
  };

  uint64_t communicator = 0;
  int32_t member = 0;
  // Of a message: a world rank, which a sweep replaces with its member. With kTwoGroups: the first rank of
  // its own group. With kEveryone: the microseconds of its own work since the last such collective.
  // With kOnGpu: a hash of what all must pass alike.
  int32_t peer = 0;
  int32_t tag = 0;  // of a collective: its sequence number
  // Tells apart the stretches of the program's own work that lead up to calls, so that the calls of one
  // exchange count as one delay.
  uint16_t stretch = 0;
  uint16_t flags = 0;
  CallSite posted_by;
  CallSite blocked_in;
  int64_t posted_ns = 0;
  int64_t start_ns = 0;  // of the call that blocked until it was done
  int64_t end_ns = 0;

  [[nodiscard]] bool is(Flag flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Endpoint) == 64);

// Among the messages between one rank and `other`, those with one communicator and tag keep their order.
inline uint64_t channel_of(const Endpoint& end, int32_t other) {
  return mix(end.communicator,
             uint64_t{static_cast<uint32_t>(other)} << 32U | static_cast<uint32_t>(end.tag));
}

// Whether a receive that asks for the first would accept the second.
inline bool could_take(const Endpoint& wanted, const Endpoint& message) {
  return wanted.communicator == message.communicator &&
         (wanted.peer == format::kAnyPeer || wanted.peer == message.peer) &&
         (wanted.tag == format::kAnyTag || wanted.tag == message.tag);
}

// The identity that all members know it by. A note that names none is on its call's.
inline uint64_t communicator_of(const trace::Process& process, const trace::Event& event,
                                const trace::Event& call) {
  using enum format::FieldKind;
  return process.communicator((event.has(kCommunicator) ? event : call).get(kCommunicator)).identity;
}

}  // namespace strait::analysis::endpoints
