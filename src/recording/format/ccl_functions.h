// The traced functions of NCCL and RCCL, which have the same names in both.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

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
  // From here on they move no data.
  kGroupStart,
  kGroupEnd,
  kMember,
  kDerive,
  kInitAll,
};

constexpr bool moves_data(Rule rule) { return rule < Rule::kGroupStart; }

struct Function {
  std::string_view name;
  Rule rule;
};

inline constexpr auto kFunctions = std::to_array<Function>({
    {"ncclAllReduce", Rule::kAllReduce},
    {"ncclAllReduceWithBias", Rule::kAllReduce},
    {"ncclAllGather", Rule::kAllGather},
    {"ncclReduceScatter", Rule::kReduceScatter},
    {"ncclAlltoAll", Rule::kAllToAll},
    {"ncclAllToAll", Rule::kAllToAll},
    {"ncclAlltoAllv", Rule::kAllToAll},
    {"ncclAllToAllv", Rule::kAllToAll},
    {"ncclBroadcast", Rule::kBroadcast},
    {"ncclBcast", Rule::kBroadcast},
    {"ncclReduce", Rule::kReduce},
    {"ncclGather", Rule::kGather},
    {"ncclScatter", Rule::kScatter},
    {"ncclSend", Rule::kSend},
    {"ncclRecv", Rule::kReceive},
    {"ncclGroupStart", Rule::kGroupStart},
    {"ncclGroupEnd", Rule::kGroupEnd},
    {"ncclGroupSimulateEnd", Rule::kGroupEnd},
    {"ncclCommInitRank", Rule::kMember},
    {"ncclCommInitRankConfig", Rule::kMember},
    {"ncclCommInitRankScalable", Rule::kMember},
    {"ncclCommInitAll", Rule::kInitAll},
    {"ncclCommSplit", Rule::kDerive},
    {"ncclCommShrink", Rule::kDerive},
    {"ncclCommFinalize", Rule::kMember},
    {"ncclCommDestroy", Rule::kMember},
    {"ncclCommAbort", Rule::kMember},
});

// The size of the table for a name that is not in it.
constexpr size_t index_of(std::string_view name) {
  size_t index = 0;
  while (index < kFunctions.size() && kFunctions[index].name != name) ++index;
  return index;
}

inline constexpr const char* kNcclLayer = "nccl";
inline constexpr const char* kRcclLayer = "rccl";

// Readers find these fields by name. Their ranks are the communicator's own: only a reader, which sees all
// the members, can tell which world ranks they are.
inline constexpr const char* kRankField = "comm_rank";
inline constexpr const char* kSizeField = "comm_size";
inline constexpr const char* kPeerField = "peer";

}  // namespace strait::format::ccl
