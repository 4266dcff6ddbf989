// A finding is a cause of lost time, with its cost, its place and a cure. docs/findings.md defines each.
//
// To add one, write one file in this folder that defines a Detector. Its consumer tallies what each process
// did, and its `explain` turns the tallies of all ranks into findings, usually through places.h. Then add it
// to the list below.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "reading/analysis/consumer.h"
#include "reading/analysis/finding.h"

namespace strait::analysis {

namespace waits {
struct Blame;
}

struct Clues {
  std::span<const Tally> tallies;  // of the detector's consumer, in order of process
  const waits::Blame& blame;
  int64_t total_ns = 0;  // for which all ranks were in their jobs
};

struct Detector {
  MakeConsumer* make_consumer;  // may be null; one that several name runs once
  std::vector<Finding> (*explain)(const Evidence& evidence, const Clues& clues);
};

// An earlier one has the first claim on a call's time. See Pass::call_is_charged.
#define STRAIT_DETECTORS(ROW) \
  ROW(kLateRanks)             \
  ROW(kSlowLink)              \
  ROW(kCpuStarved)            \
  ROW(kSmallMessages)         \
  ROW(kBusyPolling)           \
  ROW(kStorageFallback)       \
  ROW(kRepeatedCompile)       \
  ROW(kGpuIdle)               \
  ROW(kExposedCommunication)

#define STRAIT_DECLARE(name) extern const Detector name;
STRAIT_DETECTORS(STRAIT_DECLARE)
#undef STRAIT_DECLARE

#define STRAIT_LIST(name) &(name),
inline constexpr std::array kDetectors{STRAIT_DETECTORS(STRAIT_LIST)};
#undef STRAIT_LIST

// Both are indexes into kDetectors. The tallies of a shared consumer carry this one.
uint32_t first_with_consumer_of(uint32_t detector);

// The costliest first.
std::vector<Finding> explain_all(const Evidence& evidence, std::vector<Tally> tallies,
                                 const waits::Blame& blame, int64_t total_ns);

}  // namespace strait::analysis
