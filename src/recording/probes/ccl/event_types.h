#pragma once

#include <array>

#include "recording/format/ccl_functions.h"
#include "recording/probes/gpu/event_types.h"
#include "recording/probes/gpu/options.h"

namespace strait::ccl {

using format::ccl::kFunctions;
using format::ccl::Rule;

inline constexpr format::Meaning kMeaning{format::Paradigm::kGpuCollectives};

namespace field {
using format::Field;
using K = format::FieldKind;
using R = format::FieldRole;
inline constexpr Field kCommunicator{"communicator", K::kCommunicator};
inline constexpr Field kRank{"comm_rank", K::kNumber, R::kLocalRank};
inline constexpr Field kSize{"comm_size", K::kNumber, R::kLocalSize};
inline constexpr Field kSequence{"sequence", K::kNumber, R::kSequence};
inline constexpr Field kReduction{"reduction", K::kText};
inline constexpr Field kRoot{"root", K::kNumber, R::kLocalRoot};

// An event has room for two of these three and the peer. ncclReduce would need three, so readers count it.
constexpr std::array<Field, format::kMaxFields> operation(Field first, Field second) {
  return {{kCommunicator,
           kRank,
           kSize,
           gpu::field::kGpu,
           {"stream", K::kAddress},
           gpu::field::kBatch,
           {"datatype", K::kText, R::kDatatype},
           first,
           {"count", K::kNumber},
           {"bytes_sent", K::kBytesSent},
           {"bytes_received", K::kBytesReceived},
           second}};
}

inline constexpr std::array kRootless = operation(kReduction, kSequence);
inline constexpr std::array kRooted = operation(kSequence, kRoot);
inline constexpr std::array kReduce = operation(kReduction, kRoot);
inline constexpr std::array kPaired = operation(kReduction, {"peer", K::kNumber, R::kLocalPeer});
inline constexpr std::array kCaptured{Field{"captured", K::kNumber}};
inline constexpr std::array kGroupEnd{gpu::field::kBatch};
inline constexpr std::array kMember{kCommunicator, kRank, kSize};
inline constexpr std::array kDerive{Field{"parent", K::kCommunicator}, kCommunicator};
inline constexpr std::array kInitAll{kCommunicator, kSize};

constexpr std::span<const Field> of(Rule rule) {
  switch (rule) {
    case Rule::kAllReduce:
    case Rule::kAllGather:
    case Rule::kReduceScatter:
    case Rule::kAllToAll: return kRootless;
    case Rule::kReduce: return kReduce;
    case Rule::kBroadcast:
    case Rule::kGather:
    case Rule::kScatter: return kRooted;
    case Rule::kSend:
    case Rule::kReceive:
    case Rule::kPut:
    case Rule::kSignal: return kPaired;
    case Rule::kGroupStart: break;
    case Rule::kGroupEnd: return kGroupEnd;
    case Rule::kMember: return kMember;
    case Rule::kDerive: return kDerive;
    case Rule::kInitAll: return kInitAll;
  }
  return {};
}
}  // namespace field

// By function, then by Vendor.
inline constexpr auto kEventTypes = [] {
  std::array<std::array<format::EventType, 2>, kFunctions.size()> event_types{};
  uint16_t id = format::kFirstCclEventType;
  for (size_t i = 0; i < event_types.size(); ++i) {
    for (const gpu::Vendor vendor : {gpu::Vendor::kNvidia, gpu::Vendor::kAmd}) {
      const bool is_amd = vendor == gpu::Vendor::kAmd;
      format::Meaning meaning = kMeaning.with(kFunctions[i].does);
      if (is_amd) meaning.traits |= format::kAmd;
      if (is_enqueued(kFunctions[i].rule)) meaning.traits |= format::kEnqueued;
      event_types[i][static_cast<size_t>(vendor)] =
          format::make_event_type(id++, kFunctions[i].name, is_amd ? "rccl" : "nccl", meaning,
                                  field::of(kFunctions[i].rule), 0, "rocm_rccl_api");
    }
  }
  return event_types;
}();

// The note of an operation that went into a graph, and takes place whenever that is launched. By Vendor.
inline constexpr std::array kCaptured{
    format::make_event_type(kEventTypes.back().back().id + 1, "captured", "nccl",
                            kMeaning.with({format::Operation::kOther, format::kPersistent}),
                            field::kCaptured),
    format::make_event_type(kEventTypes.back().back().id + 2, "captured", "rccl",
                            kMeaning.with({format::Operation::kOther, format::kPersistent}),
                            field::kCaptured)};
static_assert(kCaptured.back().id < format::kFirstGpuShmemEventType);

}  // namespace strait::ccl
