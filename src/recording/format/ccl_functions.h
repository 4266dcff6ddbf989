// The traced functions of NCCL and RCCL, which have the same names in both.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "recording/format/meaning.h"

namespace strait::format::ccl {

// Says which fields a function has, and how its bytes and its bandwidth follow from them.
enum class Rule : uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,
  kReduce,
  kGather,
  kScatter,
  kSend,
  kReceive,
  kPut,
  kSignal,
  // From here on they put nothing on a stream.
  kGroupStart,
  kGroupEnd,
  kMember,
  kDerive,
  kInitAll,
};

constexpr bool is_collective(Rule rule) { return rule < Rule::kSend; }
constexpr bool is_enqueued(Rule rule) { return rule < Rule::kGroupStart; }

struct Function {
  std::string_view name;
  Rule rule;
  Does does;
};

inline constexpr auto kFunctions = std::to_array<Function>({
    {"ncclAllReduce", Rule::kAllReduce, Operation::kAllReduce},
    {"ncclAllReduceWithBias", Rule::kAllReduce, Operation::kAllReduce},
    {"ncclAllGather", Rule::kAllGather, Operation::kAllGather},
    {"ncclReduceScatter", Rule::kReduceScatter, Operation::kReduceScatter},
    {"ncclAlltoAll", Rule::kAllToAll, Operation::kAllToAll},
    {"ncclAllToAll", Rule::kAllToAll, Operation::kAllToAll},
    {"ncclAlltoAllv", Rule::kAllToAll, {Operation::kAllToAll, kVaryingCounts}},
    {"ncclAllToAllv", Rule::kAllToAll, {Operation::kAllToAll, kVaryingCounts}},
    {"ncclBroadcast", Rule::kBroadcast, Operation::kBroadcast},
    {"ncclBcast", Rule::kBroadcast, Operation::kBroadcast},
    {"ncclReduce", Rule::kReduce, Operation::kReduce},
    {"ncclGather", Rule::kGather, Operation::kGather},
    {"ncclScatter", Rule::kScatter, Operation::kScatter},
    {"ncclSend", Rule::kSend, Operation::kSend},
    {"ncclRecv", Rule::kReceive, Operation::kReceive},
    {"ncclPutSignal", Rule::kPut, Operation::kPut},
    {"ncclSignal", Rule::kSignal, Operation::kOtherOneSided},
    {"ncclWaitSignal", Rule::kSignal, {Operation::kOtherOneSided, kMayWait}},
    {"ncclGroupStart", Rule::kGroupStart, Operation::kOtherCollective},
    {"ncclGroupEnd", Rule::kGroupEnd, Operation::kOtherCollective},
    {"ncclGroupSimulateEnd", Rule::kGroupEnd, Operation::kOtherCollective},
    {"ncclCommInitRank", Rule::kMember, {Operation::kCreateCommunicator, kSetUp}},
    {"ncclCommInitRankConfig", Rule::kMember, {Operation::kCreateCommunicator, kSetUp}},
    {"ncclCommInitRankScalable", Rule::kMember, {Operation::kCreateCommunicator, kSetUp}},
    {"ncclCommInitAll", Rule::kInitAll, {Operation::kCreateCommunicator, kSetUp}},
    {"ncclCommSplit", Rule::kDerive, Operation::kCreateCommunicator},
    {"ncclCommShrink", Rule::kDerive, Operation::kCreateCommunicator},
    {"ncclCommGrow", Rule::kDerive, Operation::kCreateCommunicator},
    {"ncclCommFinalize", Rule::kMember, {Operation::kFreeCommunicator, kSetUp}},
    {"ncclCommDestroy", Rule::kMember, {Operation::kFreeCommunicator, kSetUp}},
    {"ncclCommAbort", Rule::kMember, Operation::kFreeCommunicator},
});

// The size of the table for a name that is not in it.
constexpr size_t index_of(std::string_view name) {
  size_t index = 0;
  while (index < kFunctions.size() && kFunctions[index].name != name) ++index;
  return index;
}

}  // namespace strait::format::ccl
