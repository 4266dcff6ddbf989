// Which UCX operations each MPI or OpenSHMEM function became.
#pragma once

#include <cstdint>
#include <map>

#include "reading/trace/call.h"

namespace strait::analysis {

struct TransportKey {
  trace::StringId caller;  // the traced function around the operation; kEmptyWord when there is none
  trace::StringId operation;
  auto operator<=>(const TransportKey&) const = default;
};

struct TransportSums {
  uint64_t count = 0;
  int64_t time_ns = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;  // by the receives that the caller posted, wherever they completed

  TransportSums& operator+=(const TransportSums& other);
};

struct Transport {
  std::map<TransportKey, TransportSums> operations;

  // For a call of the transport_layer.
  void add(const trace::Process& process, const trace::Call& call);
  Transport& operator+=(const Transport& other);
};

// UCX's, or kEmptyWord if the process has none.
trace::StringId transport_layer(const trace::Recording& recording, const trace::Process& process);

}  // namespace strait::analysis
