// The little that the probe reads of UCX's interface. layout_check.cpp compares it with ucp.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strait::ucx {

using Word = uintptr_t;

// A status is one byte, and negative for an error. A pointer stands for an error if it is one, widened.
inline constexpr int kLastError = -100;
inline constexpr int kUnsupported = -22;

constexpr int error_in_status(Word status) {
  return static_cast<int8_t>(status) < 0 ? static_cast<int8_t>(status) : 0;
}
constexpr int error_in_pointer(Word pointer) {
  return pointer >= static_cast<Word>(kLastError) ? static_cast<int>(pointer) : 0;
}

// The low bits of a datatype. The others are the size of a contiguous element.
enum DatatypeClass : uint8_t { kContiguous = 0, kVector = 2, kGeneric = 7 };
inline constexpr unsigned kClassBits = 3;
inline constexpr Word kByteType = 1U << kClassBits;

constexpr Word class_of(Word datatype) { return datatype & ((1U << kClassBits) - 1); }

struct VectorPart {
  void* buffer;
  size_t length;
};

struct GenericOperations {
  Word start_pack;
  Word start_unpack;
  Word packed_size;
  Word pack;
  Word unpack;
  Word finish;
};

struct TagInfo {
  uint64_t sender_tag;
  size_t length;
};

enum Attribute : uint32_t {
  kHasRequest = 1U << 0U,
  kHasCallback = 1U << 1U,
  kHasDatatype = 1U << 3U,
  kHasFlags = 1U << 4U,
  kHasReplyBuffer = 1U << 5U,
  kHasReceiveInfo = 1U << 7U,
  kHasMemoryHandle = 1U << 8U,
  kHasLaterFields = 0xfe00,  // those beyond the end of our RequestParameters
  kNeverImmediate = 1U << 16U,
};

struct RequestParameters {
  uint32_t attributes;
  uint32_t flags;
  Word request;
  Word callback;
  Word datatype;
  Word user_data;
  Word reply_buffer;
  uint32_t memory_type;
  TagInfo* tag_info;
  Word memory_handle;
};

inline constexpr uint32_t kCompareAndSwap = 2;  // among the opcodes of both calls that can fetch

enum HandlerField : uint8_t {
  kHandlerId = 1,
  kHandlerCallback = 4,
  kHandlerArgument = 8,
  kHandlerFields = 15
};

struct HandlerParameters {
  uint64_t fields;
  uint32_t id;
  uint32_t flags;
  Word callback;
  Word argument;
};

// In the first word of what a handler is told of a message: the data is still with the sender.
inline constexpr uint64_t kRendezvous = 1U << 17U;

}  // namespace strait::ucx
