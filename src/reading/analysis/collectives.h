// The calls of NCCL and RCCL with the GPU work that they launched. docs/collectives.md has the formulas.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "reading/trace/recording.h"

namespace strait::analysis {

struct Profile;

struct CollectiveKey {
  trace::StringId layer;
  trace::StringId name;
  int64_t gpu;
  int64_t ranks;  // of the communicator; 0 for a call that has none, such as one of GPU SHMEM
  auto operator<=>(const CollectiveKey&) const = default;
};

struct CollectiveSums {
  uint64_t count = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  uint64_t payload_bytes = 0;
  int64_t host_ns = 0;

  // Of the calls that were tied to GPU work.
  uint64_t tied = 0;
  uint64_t tied_payload_bytes = 0;
  double tied_bus_bytes = 0;
  int64_t gpu_ns = 0;
  int64_t transfer_ns = 0;  // the same, except that the sends and receives of a group run at the same time

  CollectiveSums& operator+=(const CollectiveSums& other);
  // In bytes a second.
  [[nodiscard]] std::optional<double> algorithm_bandwidth() const;
  [[nodiscard]] std::optional<double> bus_bandwidth() const;
};

// One rank of one communicator.
struct Member {
  trace::StringId layer;
  uint64_t communicator;  // its identity
  int64_t rank;
  auto operator<=>(const Member&) const = default;
};

struct Messages {
  uint64_t count = 0;
  uint64_t bytes = 0;
};

struct Collectives {
  std::map<CollectiveKey, CollectiveSums> operations;
  std::set<Member> members;         // that were in this process or rank
  std::map<Member, Messages> sent;  // by their receiver

  Collectives& operator+=(const Collectives& other);
  // Of all the calls of a function, if any of them was tied to GPU work.
  [[nodiscard]] std::optional<int64_t> gpu_ns(trace::StringId layer, trace::StringId name) const;
};

// Adds the sends to the traffic. A receiver is the world rank whose own log says that it is that member, so a
// send to a rank that left no log is left out.
void add_ccl_traffic(Profile& profile);

}  // namespace strait::analysis
