// The findings that one rank's log shows: small_messages, busy_polling, gpu_idle, exposed_communication and
// storage_fallback. docs/findings.md says how each cost is worked out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reading/analysis/finding.h"

namespace strait::analysis {

// What a thread is doing.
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
  kOtherCall,
};

// What one process did in one place. It can be copied as bytes. Its ids are those of the recording that it
// was found in: `site` is the only index into Recording::sites, and `function` and `subject` the only
// strings.
struct Habit {
  enum class Kind : uint8_t {
    kSmallSends,      // other_ns: computing between them
    kSmallReceives,   // the same
    kPolls,           // other_ns: from the first poll of each run to its last; peer: whose message ended it
    kBusyGpu,         // all the time at which it computed or copied; count: the idle gaps
    kIdleGpu,         // subject: the call or region that the host was in; site: its latest known one
    kIdleSamples,     // site: where the host was sampled in its own code, while the GPU was idle
    kExposedCalls,    // the GPU was idle, and the host communicating
    kExposedKernels,  // the GPU was only communicating
    kFallbacks,       // subject: why; other_ns: summed over threads, where time_ns counts overlap once
    kDirectIo,        // what fallbacks are compared with
  };

  Kind kind;
  Activity activity = Activity::kOwnCode;
  uint8_t size_bits = 0;  // of each transfer's size
  uint16_t reasons = 0;   // sets of format::storage::Reason
  uint16_t certain_reasons = 0;
  uint32_t site = 0;
  trace::StringId function = trace::kEmptyWord;
  trace::StringId subject = trace::kEmptyWord;
  int64_t rank = 0;
  int64_t peer = format::kNoPeer;
  int64_t run_ns = 0;  // the life of the process, without Activity::kSetUp
  int64_t time_ns = 0;
  int64_t other_ns = 0;
  uint64_t count = 0;   // of messages, polls or transfers
  uint64_t groups = 0;  // bursts of messages, or runs of polls
  uint64_t bytes = 0;

  Habit& operator+=(const Habit& other) {
    time_ns += other.time_ns;
    other_ns += other.other_ns;
    count += other.count;
    groups += other.groups;
    bytes += other.bytes;
    return *this;
  }
};

// Time that a rank spent in the calls at one site, and that a finding about a late rank already charges.
struct ChargedWait {
  int64_t rank;
  uint32_t site;
  int64_t time_ns;
};

// A call this short, for a message this small, pays for the message and waits for nobody.
inline constexpr uint64_t kSmallMessageBytes = 1024;
inline constexpr int64_t kLongestOverheadNs = 50'000;

// Reads one process, and no other's log.
std::vector<Habit> find_habits(const trace::Recording& recording, const trace::Process& process);

// The findings of all processes' habits, in no order. That of the arguments does not matter.
std::vector<Finding> explain_habits(const Evidence& evidence, std::span<const Habit> habits,
                                    std::span<const ChargedWait> waits);

}  // namespace strait::analysis
