// The part of NVTX's interface for tools that Strait uses.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strait::markers::nvtx {

enum class MessageType : int32_t { kAscii = 1, kWide = 2, kRegistered = 3 };

struct Attributes {
  uint16_t version;
  uint16_t size;
  uint32_t category;
  int32_t colour_type;
  uint32_t colour;
  int32_t payload_type;
  int32_t reserved;
  uint64_t payload;
  MessageType message_type;
  const void* message;
};

inline constexpr uint32_t kCallbacksTable = 1;
inline constexpr uint32_t kCoreModule = 1;
inline constexpr uint32_t kDomainModule = 5;

struct Callbacks {
  size_t size;
  // The table has the addresses of the function pointers that a tool fills in.
  int (*get_functions)(uint32_t module, void**** table, unsigned* size);
};

// Indexes in the modules' tables.
enum Core : uint8_t {
  kMarkEx = 1,
  kMarkA,
  kMarkW,
  kStartEx,
  kStartA,
  kStartW,
  kEnd,
  kPushEx,
  kPushA,
  kPushW,
  kPop
};
enum Domain : uint8_t {
  kDomainMark = 1,
  kDomainStart,
  kDomainEnd,
  kDomainPush,
  kDomainPop,
  kRegisterA = 10,
  kRegisterW,
  kCreateA,
  kCreateW
};

}  // namespace strait::markers::nvtx
