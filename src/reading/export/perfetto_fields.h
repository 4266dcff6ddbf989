// Field numbers from perfetto_trace.proto.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strait::exports::perfetto {

inline constexpr uint32_t kPacket = 1;
namespace packet {
inline constexpr uint32_t kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13,
                          kTrack = 60, kIsFirst = 87;
inline constexpr uint64_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace event {
inline constexpr uint32_t kCategory = 3, kAnnotation = 4, kType = 9, kName = 10, kTrack = 11, kCounter = 30,
                          kPlainName = 23, kRealCounter = 44, kFlow = 47;
inline constexpr uint64_t kBegin = 1, kEnd = 2, kCounterValue = 4;
}  // namespace event
namespace track {
inline constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8;
inline constexpr uint32_t kPid = 1, kCommandLine = 2, kProcessName = 6, kLabel = 8, kTid = 2, kThreadName = 5,
                          kCounterCategory = 2, kUnit = 3, kUnitName = 6;
inline constexpr uint64_t kCount = 2, kBytes = 3;
}  // namespace track
namespace annotation {
inline constexpr uint32_t kName = 1, kInteger = 4, kPlainText = 6, kPointer = 7, kEntry = 11, kElement = 12,
                          kText = 17;
}  // namespace annotation
// The tables of InternedData.
enum class Table : uint8_t { kCategories = 1, kEventNames = 2, kArgumentNames = 3, kTexts = 29 };

// An upper bound on what a call, or one of its notes, turns into.
inline constexpr size_t kEventBytes = 1024;
// The same for an argument. Beyond its fields, a note has room for this many more: its name, the further
// sides of a block, and its arrows.
inline constexpr size_t kArgumentBytes = 20;
inline constexpr size_t kOtherArgumentsOfNote = 4;

}  // namespace strait::exports::perfetto
