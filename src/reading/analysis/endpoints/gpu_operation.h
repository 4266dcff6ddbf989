#pragma once

#include <algorithm>
#include <cstdint>

#include "reading/analysis/endpoints/endpoint.h"

namespace strait::analysis::endpoints {

// Work that has ended is in the log within this time.
inline constexpr int64_t kLoggedWithinNs = 1'000'000'000;

// The operations of one member of a communicator that keep their order: its collectives, or its messages to
// or from one peer. Ranks are the communicator's.
struct GpuChannel {
  static constexpr int32_t kAll = -1;

  uint64_t communicator = 0;
  int32_t rank = 0;
  int32_t peer = kAll;
  bool receives = false;
  auto operator<=>(const GpuChannel&) const = default;

  [[nodiscard]] bool is_collective() const { return peer == kAll; }
  [[nodiscard]] GpuChannel other_end() const { return {communicator, peer, rank, !receives}; }
  // The same on every side.
  [[nodiscard]] uint64_t identity() const {
    if (is_collective()) return communicator;
    const auto [from, to] = receives ? std::pair(peer, rank) : std::pair(rank, peer);
    return mix(communicator, uint64_t{static_cast<uint32_t>(from)} << 32U | static_cast<uint32_t>(to));
  }
};

// What all who take part in an operation must pass alike.
struct GpuArguments {
  uint64_t block_bytes = 0;  // 0 where each block has a size of its own
  trace::StringId datatype = trace::kEmptyWord;
  int32_t root = format::kNoPeer;
};

// One rank's part in a collective or a message on a stream. A captured call gives one for each replay.
struct GpuOperation {
  // kUntied: nothing says when it ran, or whether. kPending: the log ends before it does.
  enum class State : uint8_t { kRan, kUntied, kPending };

  GpuChannel channel;
  int64_t number = 0;  // in its channel, from 1; 0 when that is in doubt
  int32_t ranks = 0;   // of the communicator
  GpuArguments arguments;
  CallSite call;
  uint32_t launch_site = 0;  // the call's, or that of its graph's launch
  int64_t batch = 0;
  int64_t gpu = -1;
  State state = State::kUntied;
  bool is_alone = false;  // in its batch
  int64_t launched_ns = 0;
  int64_t start_ns = 0;  // of its first kernel, if that is known
  // The rest only if it ran.
  int64_t end_ns = 0;
  int64_t exposed_ns = 0;  // from then on, the GPU computed nothing beside it
  int64_t queued_ns = 0;   // how long nothing of the process ran between its launch and its start
};

// Of a call that went into a graph.
inline bool is_captured(const trace::Call& call) {
  return std::ranges::any_of(call.notes,
                             [](const trace::Event& note) { return note.function->is(format::kPersistent); });
}

inline bool calls_gpu_collectives(const trace::Process& process) {
  return std::ranges::any_of(process.functions, [](const trace::Function* function) {
    return function != nullptr && function->is(format::Paradigm::kGpuCollectives);
  });
}

}  // namespace strait::analysis::endpoints
