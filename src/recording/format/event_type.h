// An event type names a traced function, or a result that one can have (a note), and lists its recorded
// fields. Its meaning (meaning.h) and the kinds of its fields are all that readers know about a layer. The
// kinds say how to show a value, what counts as traffic and which events are the two ends of a message.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "recording/format/layout.h"
#include "recording/format/meaning.h"

namespace strait::format {

// The numbers are stored in recordings.
enum class FieldKind : uint8_t {
  kNumber = 0,
  kText = 1,          // the id of a text definition
  kCommunicator = 2,  // the id of a communicator definition
  kPeer = 3,          // a rank that is only shown
  kTag = 4,           // a tag that is only shown
  kDestination = 5,   // the event sends a message to this rank
  kSendTag = 6,
  kSource = 7,  // the event received a message from this rank
  kReceiveTag = 8,
  kWantedSource = 9,  // the event asks for a message from this rank
  kWantedTag = 10,
  kTarget = 11,  // the event reads or writes this rank's memory
  kBytesSent = 12,
  kBytesReceived = 13,
  kBytesWritten = 14,
  kBytesRead = 15,
  kRequest = 16,       // the event starts this request; numbered from 1 in each process
  kEndedRequest = 17,  // the event ends it
  kOrigin = 18,       // the event type of the call that started the request, which is credited with the bytes
  kAddress = 19,      // shown in hexadecimal
  kGpu = 20,          // by its index on the node, whatever the process's mask; negative when unknown
  kStream = 21,       // with kGpu, the event ran on that GPU, in this stream
  kCorrelation = 22,  // the same in a call and in the GPU work that it launched; 0 for none
  kBatch = 23,        // the same in the communication calls of one group and in their GPU work; 0 for none
  kLaunchThread = 24,  // the kernel's id of the thread that launched the work; 0 when unknown
  kGridX = 25,         // in blocks
  kGridY = 26,
  kGridZ = 27,
  kBlock = 28,  // see pack_block
  kSharedBytes = 29,
  kFromGpu = 30,  // of a copy; kHost for the host's memory
  kToGpu = 31,
  kSample = 32,         // the value of a counter; with kStack, the nanoseconds that the sample stands for
  kStack = 33,          // the id of a stack definition
  kSampledThread = 34,  // the id of a sampled thread's definition
  kCpuNs = 35,
  kNoCoreNs = 36,  // see no_core.h
};
inline constexpr size_t kFieldKinds = 37;

inline constexpr int64_t kHost = -1;

constexpr int64_t pack_block(uint32_t x, uint32_t y, uint32_t z) {
  return int64_t{x & 0xffffU} | int64_t{y & 0xffffU} << 16U | int64_t{z & 0xffffU} << 32U;
}
constexpr int64_t block_side(int64_t packed, unsigned axis) { return packed >> (16 * axis) & 0xffff; }

// Ranks in fields are world ranks, or one of these.
inline constexpr int64_t kNoPeer = -1;       // MPI_PROC_NULL
inline constexpr int64_t kAnyPeer = -2;      // MPI_ANY_SOURCE
inline constexpr int64_t kUnknownPeer = -3;  // invalid, or in another job
inline constexpr int64_t kAnyTag = -1;

struct Field {
  const char* name;
  FieldKind kind;
  FieldRole role = FieldRole::kNone;
};

// Where the ids of each layer's event types start. MPI's start at 1.
enum FirstEventType : uint16_t {
  kNoCoreEventType = 1023,
  kFirstGpuEventType = 1024,
  kFirstRocmEventType = 1100,
  kFirstCclEventType = 1200,
  kFirstGpuShmemEventType = 1400,
  kFirstStorageEventType = 1500,
  kFirstTelemetryEventType = 1600,
  kFirstRtcEventType = 1680,
  kFirstSamplingEventType = 1700,
  kFirstFunctionEventType = 1750,
  kFirstUcxEventType = 1800,
  kFirstShmemEventType = 2000,
};

// The event type stands in for a filtered call whose results still count. It is in no profile and no
// timeline.
inline constexpr uint8_t kHiddenEventType = 1;
// A part of the program's own work that it has named. Its time is not time in a traced library.
inline constexpr uint8_t kRegionEventType = 2;
// Recorded with ThreadLog::span, so its time is not a thread's.
inline constexpr uint8_t kSpanEventType = 4;
// Its names are linker symbols, which readers demangle.
inline constexpr uint8_t kMangledEventType = 8;
// Timelines show it on a track of its own beside the thread's, named by its category.
inline constexpr uint8_t kOwnTrackEventType = 16;

struct EventType {
  uint16_t id = 0;  // from 1, below kMaxEventTypes, unique across layers
  uint8_t flags = 0;
  std::array<char, 45> name{};
  const char* layer = nullptr;
  std::span<const Field> fields;
  const char* category = "";  // in timelines; the layer when it is empty
  Meaning meaning;
};

constexpr EventType make_event_type(uint16_t id, std::string_view name, const char* layer, Meaning meaning,
                                    std::span<const Field> fields, uint8_t flags = 0,
                                    const char* category = "") {
  EventType event_type{
      .id = id, .flags = flags, .layer = layer, .fields = fields, .category = category, .meaning = meaning};
  for (size_t i = 0; i < name.size(); ++i) event_type.name[i] = name[i];
  return event_type;
}

template <class Key>
concept FieldKey = std::is_same_v<Key, FieldKind> || std::is_same_v<Key, FieldRole>;

// Where each kind of field, and each role, is among an event's values.
class FieldPositions {
 public:
  constexpr FieldPositions() { positions_.fill(kAbsent); }
  // These pass over a kind or a role that a later release has added.
  constexpr void add(FieldKind kind, size_t position) {
    if (static_cast<size_t>(kind) < kFieldKinds) positions_[index(kind)] = static_cast<uint8_t>(position);
  }
  constexpr void add(FieldRole role, size_t position) {
    if (static_cast<size_t>(role) < kFieldRoles) positions_[index(role)] = static_cast<uint8_t>(position);
  }
  [[nodiscard]] constexpr bool has(FieldKey auto key) const { return positions_[index(key)] != kAbsent; }
  [[nodiscard]] constexpr int64_t get(FieldKey auto key, const int64_t* values, int64_t absent = 0) const {
    return has(key) ? values[positions_[index(key)]] : absent;
  }

 private:
  static constexpr size_t index(FieldKind kind) { return static_cast<size_t>(kind); }
  static constexpr size_t index(FieldRole role) { return kFieldKinds + static_cast<size_t>(role); }

  static constexpr uint8_t kAbsent = 0xff;
  std::array<uint8_t, kFieldKinds + kFieldRoles> positions_{};
};

// What one event adds to the profile and to the traffic between ranks. A message counts where it is sent and
// a one-sided access where it is issued, so nothing counts twice.
struct Volume {
  uint64_t sent = 0;      // file writes included
  uint64_t received = 0;  // file reads included
  int64_t to = kNoPeer;
  int64_t from = kNoPeer;
};

constexpr bool has_volume(const FieldPositions& at) {
  using enum FieldKind;
  return at.has(kBytesSent) || at.has(kBytesReceived) || at.has(kBytesWritten) || at.has(kBytesRead) ||
         at.has(kDestination) || at.has(kTarget);
}

constexpr Volume volume_of(const FieldPositions& at, const int64_t* values) {
  const auto bytes = [&](FieldKind kind) { return static_cast<uint64_t>(at.get(kind, values)); };
  Volume volume{.sent = bytes(FieldKind::kBytesSent) + bytes(FieldKind::kBytesWritten),
                .received = bytes(FieldKind::kBytesReceived) + bytes(FieldKind::kBytesRead),
                .to = at.get(FieldKind::kDestination, values, kNoPeer)};
  if (at.has(FieldKind::kTarget)) {
    const int64_t target = at.get(FieldKind::kTarget, values);
    const bool fetches = at.has(FieldKind::kBytesReceived);
    if (fetches) volume.from = target;
    if (!fetches || volume.sent != 0) volume.to = target;
  }
  return volume;
}

}  // namespace strait::format
